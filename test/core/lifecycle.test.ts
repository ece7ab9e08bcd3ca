import { Client, fetchHandler, httpTransport, memoryTransport } from "mcp-tenon";
import { describe, expect, onTestFinished, test } from "vitest";
import { LIFECYCLE, nextPhase, takeStep } from "../../src/protocol/lifecycle.js";
import { ClientConnection } from "../../src/session/client/connection.js";
import { clientOf, newServer, STATELESS } from "./support.js";

const HANDSHAKE = "2025-11-25";
const PHASES = Object.keys(LIFECYCLE);

/** Takes one step out of the table for the length of a test. */
function without(phase, event) {
  const next = LIFECYCLE[phase][event];
  delete LIFECYCLE[phase][event];
  onTestFinished(() => void (LIFECYCLE[phase][event] = next));
}

describe("the table", () => {
  test.each([
    [["discover", "discovered", "request"], "stateless"],
    [["initialize", "agreed", "initialized", "request"], "ready"],
    [["discover", "initialize", "agreed", "request", "initialized"], "ready"],
    [["discover", "initialize", "discovered"], "stateless"],
    [["initialize", "agreed", "initialized", "lost", "initialize"], "initializing"],
  ])("%j leads to %s", (events, phase) => {
    expect(events.reduce(takeStep, "new")).toBe(phase);
  });

  test.each([
    ["new", "request"],
    ["new", "initialized"],
    ["probing", "request"],
    ["initializing", "request"],
    ["ready", "initialize"],
    ["ready", "discover"],
    ["stateless", "initialize"],
    ["stateless", "lost"],
  ])("in %s, %s is an error", (phase, event) => {
    expect(() => takeStep(phase, event)).toThrow(`"${event}" in the phase "${phase}"`);
  });

  test("every phase can be reached and closed, and nothing follows the close", () => {
    const reached = new Set(["new"]);
    for (const phase of reached)
      Object.values(LIFECYCLE[phase]).forEach((next) => reached.add(next));
    expect([...reached].sort()).toEqual([...PHASES].sort());
    expect(PHASES.filter((phase) => nextPhase(phase, "close") !== "closed")).toEqual(["closed"]);
    expect(LIFECYCLE.closed).toEqual({});
  });
});

describe("the client takes its steps from the table", () => {
  async function session(serverRevision, revisions) {
    const server = newServer({ revisions: [serverRevision] });
    const client = await Client.connect(memoryTransport(server), { revisions });
    await client.ping();
    await client.close();
  }

  test.each([
    ["new", "discover", STATELESS, [STATELESS]],
    ["probing", "discovered", STATELESS, undefined],
    ["stateless", "request", STATELESS, undefined],
    ["stateless", "close", STATELESS, undefined],
    ["probing", "initialize", HANDSHAKE, undefined],
    ["new", "initialize", HANDSHAKE, [HANDSHAKE]],
    ["negotiated", "initialized", HANDSHAKE, undefined],
    ["ready", "request", HANDSHAKE, undefined],
  ])("and stops where %s lacks %s", async (phase, event, serverRevision, revisions) => {
    await session(serverRevision, revisions);
    without(phase, event);
    await expect(session(serverRevision, revisions)).rejects.toThrow(
      `The lifecycle does not allow "${event}" in the phase "${phase}".`,
    );
  });

  test("and sends no request before it has negotiated", async () => {
    const sent = [];
    const connection = new ClientConnection({ send: (message) => void sent.push(message) }, {}, []);
    await expect(connection.request("tools/list", {})).rejects.toThrow(
      '"request" in the phase "new"',
    );
    expect(sent).toEqual([]);
  });

  test("and fails to connect to a server that ends during the handshake", async () => {
    const inner = memoryTransport(newServer());
    const gone = new Error("The server has gone.");
    let inbox;
    const transport = {
      ...inner,
      start: (given) => inner.start((inbox = given)),
      send: (message) =>
        message.method === "notifications/initialized" ? inbox.closed(gone) : inner.send(message),
    };
    await expect(Client.connect(transport, { revisions: [HANDSHAKE] })).rejects.toBe(gone);
  });
});

test("the server takes its steps from the same table", async () => {
  without("initializing", "agreed");
  const errors = [];
  const server = newServer({ onError: (error) => errors.push(error.message) });
  await expect(clientOf(server, HANDSHAKE)).rejects.toThrow("Internal error in initialize");
  expect(errors).toEqual(['The lifecycle does not allow "agreed" in the phase "initializing".']);
});

describe("when a request that restores a session gets 404", () => {
  async function refusing(times) {
    const server = newServer();
    server.tool("log", {}, (_, { log }) => log("debug", "heard"));
    const handler = fetchHandler(server);
    const refuses = (body = "") => body.includes("logging/setLevel") && times-- > 0;
    const fetch = async (url, init) =>
      refuses(init.body) ? new Response(null, { status: 404 }) : handler(new Request(url, init));
    const [logged, warnings] = [[], []];
    const client = await Client.connect(httpTransport({ url: "http://localhost/mcp", fetch }), {
      revisions: [HANDSHAKE],
      logLevel: "debug",
      onLog: ({ data }) => logged.push(data),
      onWarning: (warning) => warnings.push(warning),
    });
    onTestFinished(() => client.close().then(handler.close));
    await client.callTool("log");
    await client.callTool("log");
    return { logged, warnings };
  }

  test("twice, the next session is restored in full", async () => {
    expect(await refusing(2)).toEqual({ logged: ["heard", "heard"], warnings: [] });
  });

  test("every time, the client warns and its other requests work", async () => {
    const { logged, warnings } = await refusing(Infinity);
    expect(logged).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining("notifications will not come")]);
  });
});
