// The tools that `Load` calls. Each gives back the token that it was called with.
import { setTimeout as sleep } from "node:timers/promises";
import type { Context, Server } from "mcp-tenon";

/** Adds the tools to a server. Each has `effect` run once, before it does anything else. */
export function addLoadTools(server: Server, effect: (token: string) => void) {
  const begin = (token: unknown, { once }: Context) => once("begin", () => effect(`${token}`));

  async function work({ token }: Record<string, unknown>, context: Context) {
    await begin(token, context);
    for (const step of [1, 2, 3]) {
      context.progress(step, 3, `${token}`);
      await sleep(150, undefined, { signal: context.signal });
    }
    return `${token}`;
  }

  async function ask({ token }: Record<string, unknown>, context: Context) {
    await begin(token, context);
    const requestedSchema = { type: "object", properties: { token: { type: "string" } } } as const;
    const { content } = await context.elicit("token", { message: `${token}`, requestedSchema });
    return `${content?.token}`;
  }

  server.tool("echo", {}, ({ token }, context) => begin(token, context).then(() => `${token}`));
  // It is under way for a while with no response begun, which is when a proxy might send it again.
  server.tool("quiet", {}, ({ token }, context) =>
    begin(token, context).then(() => sleep(450, `${token}`)),
  );
  server.tool("work", {}, work);
  server.tool("ask", {}, ask);
  server.tool("work_task", { task: true }, work);
  server.tool("ask_task", { task: true }, ask);
  server.tool("endless_task", { task: true }, ({ token }, context) =>
    begin(token, context).then(() => new Promise(() => {})),
  );
}
