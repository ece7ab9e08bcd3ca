import { Client, memoryTransport, Server } from "mcp-tenon";
import { onTestFinished } from "vitest";

export const STATELESS = "2026-07-28";
export const HANDSHAKES = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
export const REVISIONS = [...HANDSHAKES, STATELESS];
export const ERAS = ["2025-11-25", STATELESS];

export const newServer = (options = {}) => new Server({ name: "test", version: "1", ...options });

export const statelessMeta = (capabilities = {}, more = {}) => ({
  "io.modelcontextprotocol/protocolVersion": STATELESS,
  "io.modelcontextprotocol/clientCapabilities": capabilities,
  ...more,
});

export const form = (message, properties = { value: { type: "string" } }) => ({
  message,
  requestedSchema: { type: "object", properties },
});

export const textOf = (result) => result.content.map((block) => block.text).join("\n");

export function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
}

/** A queue of items. Each is taken once, by the first `next` whose predicate matches it. */
export function mailbox() {
  const unread = [];
  let arrived = deferred();
  return {
    unread,
    put(item) {
      unread.push(item);
      arrived.resolve();
      arrived = deferred();
    },
    async next(matches = () => true) {
      while (!unread.some(matches)) await arrived.promise;
      return unread.splice(unread.findIndex(matches), 1)[0];
    },
  };
}

/** Connects a Tenon client to a server in this process, until the test ends. */
export async function clientOf(server, revision = STATELESS, options = {}) {
  const client = await Client.connect(memoryTransport(server), {
    revisions: [revision],
    ...options,
  });
  onTestFinished(() => client.close());
  return client;
}

/** Opens a raw connection to a server. With a handshake revision it is already initialized. */
export async function wireTo(server, revision, capabilities = {}) {
  const inbox = mailbox();
  const put = (text) => (text !== undefined && inbox.put(JSON.parse(text)), true);
  const connection = server.accept({ send: put, end: put });
  onTestFinished(() => connection.close());
  let lastId = 100;
  const wire = {
    ...inbox,
    connection,
    raw: (text) => connection.receive(text),
    send: (message) => wire.raw(JSON.stringify({ jsonrpc: "2.0", ...message })),
    start(method, params = {}, id = ++lastId) {
      const _meta =
        revision === STATELESS ? statelessMeta(capabilities, params._meta) : params._meta;
      wire.send({ id, method, params: { ...params, _meta } });
      return id;
    },
    ask(method, params, given) {
      const id = wire.start(method, params, given);
      return wire.next((message) => message.id === id && !message.method);
    },
  };
  if (HANDSHAKES.includes(revision)) {
    const clientInfo = { name: "raw", version: "1" };
    wire.handshake = await wire.ask("initialize", {
      protocolVersion: revision,
      capabilities,
      clientInfo,
    });
    wire.send({ method: "notifications/initialized" });
  }
  return wire;
}

/**
 * Connects a Tenon client to a fake server of a handshake revision. `script` maps each method to a
 * function `(params, id, emit) => result`.
 */
export async function clientOfScript(script, options = {}, capabilities = { tools: {} }) {
  const sent = [];
  const warnings = [];
  let inbox;
  const emit = (message) => inbox.message(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const serverInfo = { name: "scripted", version: "1" };
  const methods = {
    initialize: () => ({ protocolVersion: "2025-11-25", capabilities, serverInfo }),
    ...script,
  };
  const transport = {
    start: async (given) => void (inbox = given),
    close: async () => {},
    send({ text }) {
      const { id, method, params } = sent[sent.push(JSON.parse(text)) - 1];
      if (id === undefined || !method) return;
      queueMicrotask(() => {
        if (!methods[method]) return emit({ id, error: { code: -32601, message: "No." } });
        const result = methods[method](params, id, emit);
        if (result) emit({ id, result });
      });
    },
  };
  const onWarning = (warning) => warnings.push(warning);
  const client = await Client.connect(transport, { onWarning, ...options });
  onTestFinished(() => client.close());
  return { client, sent, warnings, emit };
}
