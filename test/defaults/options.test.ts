// Every options object, at every depth, refuses a name that it does not know.
import { Client, httpTransport, memoryTransport } from "mcp-tenon";
import { decode } from "mcp-tenon/jsonrpc";
import { connect, serveStdio } from "mcp-tenon/node";
import { expect, test } from "vitest";
import { clientOf, form, newServer, STATELESS } from "../core/support.js";
import { toolOf } from "./support.js";

const tool = (options) => newServer().tool("t", options, () => "");
const resource = (options) => newServer().resource("a://b", options, () => "");
const client = (options) => Client.connect(memoryTransport(newServer()), options);
const request = async (use) => use(await clientOf(newServer()));
async function inHandler(use) {
  const callbacks = { elicit() {}, sample() {} };
  const { call, errors } = await toolOf({}, (_, context) => use(context), STATELESS, callbacks);
  await call();
  throw errors[0];
}
const url = "http://127.0.0.1:1/mcp";

test.each([
  [() => newServer({ auth: {} }), /"auth".*belongs.*serveHttp/],
  [() => newServer({ limit: {} }), /"limit".*mean "limits"/],
  [() => newServer({ messageBytes: 1 }), /belongs in "limits"/],
  [() => newServer({ limits: 5 }), /limits takes/],
  [() => newServer({ limits: { toString: 5 } }), /"toString"/],
  [() => newServer({ cache: { ttl: 5 } }), /"ttl".*mean "ttlMs"/],
  [() => newServer({ capabilities: { resources: { subscibe: true } } }), /mean "subscribe"/],
  [() => newServer({ icons: [{ src: "a:", size: [] }] }), /mean "sizes"/],
  [() => serveStdio(newServer(), { onclose() {} }), /mean "onClose"/],
  [() => tool({ annotations: { destructive: true } }), /no option "destructive"/],
  [() => tool({ readOnlyHint: true }), /belongs in "annotations"/],
  [() => tool({ task: { require: true } }), /mean "required"/],
  [() => tool({ veiw: {} }), /mean "view"/],
  [() => resource({ cache: { scope: "private" } }), /no option "scope"/],
  [() => resource({ annotations: { audiance: [] } }), /mean "audience"/],
  [
    () => newServer().prompt("p", { arguments: [{ name: "a", require: true }] }, () => ""),
    /mean "required"/,
  ],
  [() => client({ limit: {} }), /mean "limits"/],
  [() => client({ headers: {} }), /belongs in the target/],
  [() => client({ timeoutMs: 5 }), /belongs in the options of a request/],
  [() => client({ capabilities: { sampling: { tool: {} } } }), /mean "tools"/],
  [() => connect({ command: "node", arg: [] }), /mean "args"/],
  [() => connect({ url, header: {} }), /mean "headers"/],
  [() => connect({ url, command: "node" }), /no option "command"/],
  [() => httpTransport({ url, elicit() {} }), /belongs in the options of the client/],
  [() => request((one) => one.callTool("t", {}, { timeout: 5 })), /mean "timeoutMs"/],
  [() => request((one) => one.listTools({ cursor: "a" })), /no option "cursor"/],
  [() => request((one) => one.ping(AbortSignal.abort())), /plain object/],
  [
    () => inHandler(({ elicit }) => elicit("a", { ...form("A?"), schema: {} })),
    /no option "schema"/,
  ],
  [
    () => inHandler(({ sample }) => sample("a", { messages: [], maxTokens: 1, system: "" })),
    /no option "system"/,
  ],
  [() => memoryTransport(newServer(), { scopes: [] }), /no option "scopes"/],
  [() => connect({ command: "node", env: new Map() }), /env takes a plain object/],
  [() => decode("{}", { dept: 1 }), /no option "dept"/],
])("a mistaken option is refused, with its spelling or place (%#)", async (use, message) => {
  await expect((async () => use())()).rejects.toThrow(message);
});
