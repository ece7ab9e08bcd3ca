import { Server, type Client, type ServerOptions } from "mcp-tenon";
import { onTestFinished } from "vitest";

/** One revision of each era. */
export const ERAS = ["2025-11-25", "2026-07-28"] as const;

/** A server with something for everyone and something that needs the scope `write`. */
export function notes(options: Partial<ServerOptions> = {}) {
  const ran: string[] = [];
  const errors: unknown[] = [];
  const server = new Server({
    name: "notes",
    version: "1.0.0",
    onError: (error) => void errors.push(error),
    ...options,
  });
  const did = (what: string) => (ran.push(what), what);
  server.tool("whoami", {}, (_args, { principal }) => did(String(principal?.id)));
  server.tool("erase", { scopes: ["write"] }, () => did("erased"));
  server.tool("purge", { scopes: ["admin"] }, () => did("purged"));
  server.resource("notes://draft", { scopes: ["write"] }, () => did("draft"));
  server.prompt("rewrite", { scopes: ["write"] }, () => did("rewrite"));
  return { server, ran, errors };
}

/** Closes something when the test ends. */
export function closing<T extends { close(): unknown }>(thing: T) {
  onTestFinished(async () => void (await thing.close()));
  return thing;
}

/** The text that a tool answers with. */
export async function callForText(client: Pick<Client, "callTool">, tool: string) {
  const { content } = await client.callTool(tool, {});
  return (content[0] as { text: string }).text;
}

/** The error that a promise rejects with. */
export const failure = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );

/** A stateless request, ready for `fetch`. */
export function stateless(method: string, params: Record<string, unknown>, authorization?: string) {
  const name = params.name ?? params.uri;
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": ERAS[1],
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
  };
  return {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "mcp-protocol-version": ERAS[1],
      "mcp-method": method,
      ...(typeof name === "string" && { "mcp-name": name }),
      ...(authorization !== undefined && { authorization }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
  };
}
