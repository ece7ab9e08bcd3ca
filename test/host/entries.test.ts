import { Host } from "mcp-tenon/host";
import { serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { names, serverWith, started, text } from "./support.js";

const command = process.execPath;

test.each([
  [{ disabledTools: ["wipe"] }, ["s__read", "s__write"]],
  [{ disabledTools: ["wipe"], excludeTools: ["write"], enabled: true }, ["s__read"]],
  [{ excludeTools: ["w*e"] }, ["s__read"]],
  [{ includeTools: ["r*", "write"], disabled: false }, ["s__read", "s__write"]],
  [{ disabled: true }, []],
  [{ enabled: false }, []],
])("an entry in code honours %j", async (switches, offered) => {
  const { server, ran, route } = serverWith(["read", "write", "wipe"]);
  const { url, close } = await serveHttp(server, { port: 0 });
  onTestFinished(close);
  for (const s of [{ url, ...switches }, Object.assign(route, switches)]) {
    const host = await started({ servers: { s }, trusted: { s: true } });
    expect(names(await host.tools())).toEqual(offered);
    expect(text(await host.callTool("s__wipe"))).toContain("There is no tool");
    expect([ran, host.warnings]).toEqual([[], []]);
  }
});

test.each([
  [{ servers: { s: { command, disableTools: [] } } }, 'Did you mean "disabledTools"?'],
  [{ servers: { s: { command, headers: {} } } }, 'belongs in an entry with a "url"'],
  [{ servers: { s: { command, elicit() {} } } }, 'belongs in what the option "client" returns'],
  [{ servers: { s: { command, trusted: true } } }, "belongs in the options of Host.start"],
  [{ servers: { s: { command, envFile: ".env" } } }, "belongs in a file for readConfig"],
  [{ servers: { s: { command, excludeTools: "wipe" } } }, "must be a list of names"],
  [{ servers: { s: { command, disabled: 1 } } }, "must be true or false"],
  [{ servers: new Map() }, "needs servers by name"],
  [{ allow: new Map() }, "allow must look like"],
  [{ limits: {} }, 'belongs in what the option "client" returns'],
  [{ excludeTools: [] }, 'belongs in an entry of "servers"'],
  [{ client: () => ({ limit: {} }) }, 'Did you mean "limits"?'],
  [{ client: () => ({ limits: { requestMS: 1 } }) }, "requestMS"],
  [{ client: () => ({ approve() {} }) }, "belongs in the options of Host.start"],
  [{ client: async () => ({}) }, "as a plain object"],
])("mistake %# in the options is refused before anything starts", async (options, message) => {
  const first = vi.fn(serverWith([]).route);
  await expect(Host.start({ servers: { first }, ...options } as never)).rejects.toThrow(message);
  expect(first).not.toHaveBeenCalled();
});

test("an unknown option of a call is refused before the user is asked", async () => {
  const approve = vi.fn(() => true);
  const host = await started({ servers: { s: serverWith(["a"]).route }, approve });
  const options = { timeout: 1 } as never;
  for (const call of [
    () => host.callTool("s__a", {}, options),
    () => host.runToolCalls("anthropic", { content: [] }, options),
    () => host.getPrompt("s__a", {}, options),
    () => host.readResource("s", "a://b", options),
  ]) {
    await expect(call()).rejects.toThrow('Did you mean "timeoutMs"?');
  }
  expect(approve).not.toHaveBeenCalled();
});
