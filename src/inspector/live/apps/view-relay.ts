// Passes a view's request on to the server, if the view may make it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#visibility
import type { Client } from "../../../client.js";
import { toolForView, toolOriginOf } from "../../../extensions/apps/origin.js";
import { ErrorCode, invalidParams, RpcError } from "../../../jsonrpc/errors.js";
import type { Tool } from "../../../protocol/types.js";
import { dig, isRecord, show, type JsonRecord } from "../../../transcript/json.js";
import { CALL_TIMEOUT_MS } from "../call-runner.js";

/** What a view's request is served with. */
export interface RelayContext {
  client: Client;
  /** The tools that the server lists now. */
  tools: readonly Tool[];
  /** The tool whose view it is. */
  opener: Tool;
  signal: AbortSignal;
}

/** Returns a tool as its view knows it, which is without the prefix that a gateway has added. */
export function toolAsViewKnowsIt(tool: Tool): Tool {
  const { prefix } = toolOriginOf(tool);
  return tool.name.startsWith(prefix) ? { ...tool, name: tool.name.slice(prefix.length) } : tool;
}

/** Returns the server's result. A refusal is thrown as the JSON-RPC error that the view gets. */
export async function relayViewRequest(
  { method, params }: JsonRecord,
  { client, tools, opener, signal }: RelayContext,
): Promise<unknown> {
  const options = { signal, fresh: true, timeoutMs: CALL_TIMEOUT_MS };
  if (method === "resources/read") {
    const uri = dig(params, "uri");
    if (typeof uri !== "string") throw invalidParams('resources/read needs "uri", a string.');
    return client.readResource(uri, options);
  }
  if (method !== "tools/call")
    throw new RpcError(ErrorCode.MethodNotFound, `A view cannot send ${show(method)}.`);
  const [name, args = {}] = [dig(params, "name"), dig(params, "arguments")];
  if (typeof name !== "string") throw invalidParams('tools/call needs "name", a string.');
  if (!isRecord(args)) throw invalidParams('The "arguments" of tools/call must be an object.');
  const tool = toolForView(tools, opener, name);
  // The words are the same for a hidden tool as for none, so that a view cannot tell them apart.
  if (!tool) throw invalidParams(`The view's server has no tool ${show(name)} that apps may call.`);
  return client.callTool(tool.name, args, options);
}
