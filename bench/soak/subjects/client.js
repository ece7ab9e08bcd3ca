// A client under test. Its parent sends it commands.
import { handleCommands } from "./process-state.js";
import { setImmediate as turn } from "node:timers/promises";
import { connect } from "mcp-tenon/node";

let client;
let notifications = 0;

/** The start of the result's text, or of the error's message. */
const outcomeOf = (call) =>
  call.then(
    ({ content }) => content[0].text.slice(0, 300),
    (error) => `failed: ${error.message.slice(0, 300)}`,
  );

handleCommands({
  async connect({ target, limits }) {
    client = await connect(target, {
      limits,
      onNotification: () => notifications++,
      onWarning() {},
    });
    return client.revision;
  },
  call: ({ tool, args, padding = 0 }) =>
    outcomeOf(client.callTool(tool, { ...args, text: "x".repeat(padding) })),
  /** Starts calls without waiting for them, and gives the outcomes that there are so far. */
  async startCalls({ count, padding }) {
    const outcomes = [];
    const text = "x".repeat(padding);
    for (let started = 0; started < count; started++) {
      void outcomeOf(client.callTool("echo", { text })).then((outcome) => outcomes.push(outcome));
      await turn();
    }
    return outcomes;
  },
  list: () =>
    client.listPrompts().then(
      ({ length }) => String(length),
      (error) => `failed: ${error.message}`,
    ),
  notifications: () => notifications,
  close: () => client?.close(),
});
