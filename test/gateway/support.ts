// Upstreams that live in the test's process, and the two forms of a gateway in front of them.
import { Client, ClientError, memoryTransport } from "mcp-tenon";
import { proxy } from "mcp-tenon/gateway";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished, vi } from "vitest";
import { readProxySettings } from "../../src/gateway/options.js";
import { UpstreamProvider } from "../../src/gateway/provider.js";
import { ERAS, newServer, STATELESS } from "../core/support.js";

export * from "../core/support.js";

export const HANDSHAKE = "2025-11-25";
/** Each pair is the caller's revision and the upstream's. */
export const PAIRS = ERAS.flatMap((caller) => ERAS.map((upstream) => [caller, upstream]));
export const EVERYTHING = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};
const QUICK_ENDS = { drainMs: 20, shutdownMs: 20, settleMs: 20 };

export const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 2 });
export const saying = (text) => ({ content: [{ type: "text", text }] });
export const toolNamed = (name) => ({ name, inputSchema: { type: "object" } });
export const namesOf = (entries) => entries.map(({ name }) => name);
export const accepting = (value) => ({ action: "accept", content: { value } });
export const never = () => new Promise(() => {});
/** Gives the error of a promise that must reject. */
export const failureOf = (promise) =>
  promise.then(
    (value) => expect.unreachable(`It gave ${JSON.stringify(value)}.`),
    (error) => error,
  );

/** Lets a test skip ahead, while time also passes as it does. */
export function useFakeTimers() {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "Date"],
    shouldAdvanceTime: true,
    advanceTimeDelta: 2,
  });
  onTestFinished(() => void vi.useRealTimers());
}

/**
 * Makes a proxy's target of a function that gives transports. Each connection is a run, which stands
 * for a process: it keeps what it has received, and can crash.
 */
function watched(makeTransport) {
  const runs = [];
  function target() {
    const inner = makeTransport();
    const run = { texts: [], received: [], hasEnded: false };
    runs.push(run);
    return {
      start(inbox) {
        run.emit = (message) => inbox.message(JSON.stringify({ jsonrpc: "2.0", ...message }));
        run.crash = () => {
          run.hasEnded = true;
          inbox.closed(new ClientError("closed", "It has crashed."));
          void inner.close();
        };
        return inner.start(inbox);
      },
      send(outgoing) {
        run.texts.push(outgoing.text);
        run.received.push(JSON.parse(outgoing.text));
        return inner.send(outgoing);
      },
      close: () => ((run.hasEnded = true), inner.close()),
    };
  }
  return {
    target,
    runs,
    running: () => runs.filter(({ hasEnded }) => !hasEnded).length,
    /** The parameters of each message of one method, over all runs. */
    got: (method) =>
      runs.flatMap(({ received }) =>
        received.filter((one) => one.method === method).map(({ params }) => params),
      ),
  };
}

/** An upstream that is a Tenon server of one revision. */
export function served(revision, options = {}) {
  const server = newServer({ name: "inner", revisions: [revision], ...options });
  return { server, ...watched(() => memoryTransport(server)) };
}

/**
 * An upstream that says only what its script does. The script maps a method to a function
 * `(params, peer) => result`, which may throw an error object, or give the result as JSON text.
 */
export function scripted(revision, script = {}, introduction = {}) {
  const {
    serverInfo = { name: "scripted", version: "1" },
    capabilities = { tools: {}, prompts: {}, resources: {}, completions: {}, logging: {} },
    instructions,
  } = introduction;
  const isStateless = revision === STATELESS;
  const opening = isStateless
    ? {
        "server/discover": () => ({
          ...{ supportedVersions: [revision], capabilities, instructions },
          _meta: { "io.modelcontextprotocol/serverInfo": serverInfo },
        }),
      }
    : {
        initialize: () => ({ protocolVersion: revision, capabilities, serverInfo, instructions }),
        "logging/setLevel": () => ({}),
        ping: () => ({}),
      };
  const methods = {
    ...opening,
    "tools/list": () => ({ tools: [toolNamed("work")] }),
    "tools/call": () => saying("done"),
    "prompts/list": () => ({ prompts: [] }),
    "resources/list": () => ({ resources: [] }),
    "resources/templates/list": () => ({ resourceTemplates: [] }),
    ...script,
  };
  return watched(() => {
    let inbox;
    const waiting = new Map();
    const emit = (message) => inbox.message(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const peer = {
      notify: (method, params) => emit({ method, params }),
      /** Gives the whole response, with its `result` or its `error`. */
      ask(method, params) {
        const id = `asked-${waiting.size}`;
        return new Promise((resolve) => (waiting.set(id, resolve), emit({ id, method, params })));
      },
    };
    async function receive({ id, method, params, result, error }) {
      if (!method) return waiting.get(id)({ result, error });
      if (id === undefined) return methods[method]?.(params, peer);
      if (!methods[method]) return emit({ id, error: { code: -32601, message: "No such thing." } });
      try {
        const answer = await methods[method](params ?? {}, peer);
        if (typeof answer === "string")
          inbox.message(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${answer}}`);
        else emit({ id, result: { ...(isStateless && { resultType: "complete" }), ...answer } });
      } catch (thrown) {
        emit({ id, error: thrown });
      }
    }
    return {
      start: async (given) => void (inbox = given),
      send: ({ text }) => queueMicrotask(() => void receive(JSON.parse(text))),
      close: async () => {},
    };
  });
}

/** Makes a server whose own errors fail the test unless it takes them, with a list for its proxies' events. */
function outerServer(limits) {
  const errors = [];
  const onError = (error) => errors.push(error);
  onTestFinished(() => expect(errors).toEqual([]));
  const server = newServer({ name: "outer", onError, limits: { ...QUICK_ENDS, ...limits } });
  const events = [];
  return Object.assign(server, { errors, events, onEvent: (event) => events.push(event) });
}

/** A gateway that stands for one upstream in everything, as `tenon gateway TARGET` does. */
export function transparent(upstream, { limits, guard, ...options } = {}) {
  const server = outerServer(limits);
  const given = { name: "inner", onEvent: server.onEvent, ...options };
  const settings = { ...readProxySettings(upstream.target ?? upstream, given), guard };
  const provider = (server.state.provider = new UpstreamProvider(settings, server.node));
  onTestFinished(() => provider.callers.close());
  return server;
}

/** A server with a proxy mounted under each prefix. A key that begins with `$` gives no prefix. */
export function mounting(upstreams, { limits, ...options } = {}) {
  const server = Object.assign(outerServer(limits), { proxies: {} });
  for (const [name, upstream] of Object.entries(upstreams)) {
    const made = proxy(upstream.target ?? upstream, { name, onEvent: server.onEvent, ...options });
    server.mount((server.proxies[name] = made), name.startsWith("$") ? {} : { prefix: name });
    onTestFinished(made.close);
  }
  return server;
}

/** Connects a client that has a principal, until the test ends. */
export async function callerOf(server, revision, id, { scopes = [], ...options } = {}) {
  const transport = memoryTransport(server, { principal: { id, scopes } });
  const client = await Client.connect(transport, { revisions: [revision], ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Serves over HTTP until the test ends. */
export async function listening(server, options = {}) {
  const { url, close } = await serveHttp(server, { port: 0, ...options });
  onTestFinished(close);
  return { url, close };
}

/** Connects a client to a URL or a command, until the test ends. */
export async function clientAt(target, revision, options = {}) {
  const client = await connect(target, { revisions: [revision], ...options });
  onTestFinished(() => client.close());
  return client;
}
