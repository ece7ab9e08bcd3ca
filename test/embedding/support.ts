import { Client, memoryTransport } from "mcp-tenon";
import { onTestFinished } from "vitest";
import { mailbox, STATELESS, statelessMeta } from "../core/support.js";

export const ANN = { id: "ann", scopes: ["read", "write"] };
export const BOB = { id: "bob", scopes: ["read"] };
export const onlyAnn = ({ principal }) => principal?.id === "ann";
export const accept = () => ({ action: "accept", content: { value: "yes" } });
export const namesOf = (entries) => entries.map(({ name }) => name);

/** Connects a client as a principal, until the test ends. */
export async function clientAs(server, principal, revision, { headers, ...options } = {}) {
  const transport = memoryTransport(server, { principal, headers });
  const client = await Client.connect(transport, { revisions: [revision], ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Opens a raw connection as a principal. `heard` holds the notifications of changes. */
export async function wireAs(server, principal, revision, headers) {
  const [inbox, heard] = [mailbox(), mailbox()];
  const transport = memoryTransport(server, { principal, headers });
  await transport.start({
    message(text) {
      const message = JSON.parse(text);
      const isChange = /list_changed|updated/.test(message.method);
      if (isChange) heard.put(message.params?.uri ?? message.method.split("/")[1]);
      else inbox.put(message);
    },
  });
  onTestFinished(() => transport.close());
  const send = (message) =>
    void transport.send({ text: JSON.stringify({ jsonrpc: "2.0", ...message }) });
  let lastId = 0;
  async function ask(method, params = {}) {
    const id = ++lastId;
    const _meta = revision === STATELESS ? statelessMeta() : undefined;
    send({ id, method, params: { ...params, _meta } });
    const {
      result,
      error,
      params: granted,
    } = await inbox.next((one) => one.id === id || one.method);
    return { result: result ?? granted?.notifications, error };
  }
  if (revision !== STATELESS) {
    const clientInfo = { name: "raw", version: "1" };
    await ask("initialize", { protocolVersion: revision, capabilities: {}, clientInfo });
    send({ method: "notifications/initialized" });
  }
  /** Follows these resources, and every list. */
  async function follow(...uris) {
    const lists = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const notifications = { ...lists, resourceSubscriptions: uris };
    if (revision === STATELESS) return [await ask("subscriptions/listen", { notifications })];
    await ask("ping");
    return Promise.all(uris.map((uri) => ask("resources/subscribe", { uri })));
  }
  return { ask, follow, heard };
}

/** Waits until all that needs no timer or socket has happened. */
export const settled = () => new Promise((resolve) => setImmediate(resolve));
