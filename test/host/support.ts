import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { memoryTransport, Server, type CallToolResult, type ServerOptions } from "mcp-tenon";
import { Host, type HostOptions } from "mcp-tenon/host";
import { onTestFinished, vi } from "vitest";

/** A folder that is removed after the test. */
export function scratch(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "tenon-host-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function saved(content: string | Uint8Array | object, name = "mcp.json"): string {
  const file = join(scratch(), name);
  const ready = typeof content === "string" || content instanceof Uint8Array;
  writeFileSync(file, ready ? content : JSON.stringify(content, null, 2));
  return file;
}

/** A folder with these files. Gives the path of the first, and the folder. */
export function project(files: Record<string, object | string | Uint8Array>): [string, string] {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) {
    const ready = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), ready ? content : JSON.stringify(content));
  }
  return [join(folder, Object.keys(files)[0]!), folder];
}

/** A host that is closed after the test, and is patient with a slow machine. */
export async function started(options: HostOptions): Promise<Host & { warnings: string[] }> {
  const warnings: string[] = [];
  const onWarning = (message: string) => void warnings.push(message);
  const host = await Host.start({ waitMs: 100_000, onWarning, ...options });
  onTestFinished(() => host.close());
  return Object.assign(host, { warnings });
}

/** A server whose tools answer with their names, and note each run. */
export function serverWith(names: string[], options: Partial<ServerOptions> = {}) {
  const server = new Server({ name: "test", version: "1", ...options });
  const ran: unknown[] = [];
  const add = (name: string, definition: object = {}) =>
    server.tool(name, definition, (args) => (ran.push([name, args]), name));
  const tools = Object.fromEntries(names.map((name) => [name, add(name)]));
  return { server, ran, add, tools, route: () => memoryTransport(server) };
}

/** Has a server's provider give these results, since those of middleware would be completed. */
export function giveAsTheyAre(server: Server, results: Record<string, () => unknown>) {
  const { provider } = server.state;
  const [list, callTool] = [provider.list.bind(provider), provider.callTool.bind(provider)];
  provider.listVersion = undefined;
  provider.list = (call) => (results[call.method]?.() as never) ?? list(call);
  provider.callTool = (call, name) => (results[call.method]?.() as never) ?? callTool(call, name);
}

/** A server that gives these results as they are, as one from another library might. */
export function rawServer(results: Record<string, () => unknown>) {
  const { server, route } = serverWith(["any"]);
  giveAsTheyAre(server, results);
  return route;
}

export const text = ({ content }: CallToolResult): string =>
  content.map((block) => (block.type === "text" ? block.text : `<${block.type}>`)).join("\n");

export const names = (entries: { name: string }[]): string[] => entries.map(({ name }) => name);

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 100_000 });
