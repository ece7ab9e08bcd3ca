// A client under test. Its parent sends it commands.
import { handleCommands } from "./process-state.js";
import { setImmediate as turn } from "node:timers/promises";
import { connect } from "mcp-tenon/node";

let client;
let notifications = 0;

const shortened = (text) => (text.length > 1000 ? `${text.length} characters` : text);

/** The result's text, or its length if it is long, or the start of the error's message. */
const outcomeOf = (call) =>
  call.then(
    ({ content }) => shortened(content[0].text),
    (error) => `failed: ${error.message.slice(0, 300)}`,
  );

handleCommands({
  async connect({ target, options }) {
    client = await connect(target, {
      ...options,
      elicit: () => ({ action: "accept", content: {} }),
      onNotification: () => notifications++,
      onWarning() {},
    });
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
