// This file is only compiled, by server-types.slow.test.ts.
import { audit, fetchHandler, memoryTransport, rateLimit, Server } from "mcp-tenon";
import { view } from "mcp-tenon/apps";
import type { Completer, Context, Middleware, RequestContext, ToolHandler } from "mcp-tenon";
import type { ToolOptions, Visible } from "mcp-tenon";
import { nodeHandler, serveHttp, serveStdio } from "mcp-tenon/node";
import { z } from "zod";

interface Locals {
  tenant: string;
  db: { names(): string[] };
}
const info = { name: "types", version: "1.0.0" };
const server = new Server<Locals>(info);
const plain = new Server(info);
const named = z.object({ name: z.string() });

server.use(({ context }, next) => ((context.locals.tenant = "ann"), next()));
server.use(rateLimit({ limit: 1, windowMs: 1, key: ({ context }) => context.locals.tenant }));
server.tool(
  "t",
  {
    inputSchema: named,
    outputSchema: named,
    visible: ({ locals }) => locals.tenant === "ann",
    confirm: ({ name }, { locals }) => name + locals.tenant,
    task: { prepare: (_, { locals }) => locals.db.names() },
    view: view({ html: ({ locals }) => `<p>${locals.db.names().length}` }),
  },
  (_, { locals }) => ({ name: locals.tenant }),
);
server.resource(
  "a://{b}",
  {
    list: ({ locals }) => locals.db.names().map((name) => ({ name, uri: name })),
    complete: { b: (_typed, _others, { locals }) => locals.db.names() },
  },
  ({ b }, { locals, uri }) => b + locals.tenant + uri,
);
server.prompt(
  "p",
  {
    arguments: named,
    visible: ({ locals }) => locals.tenant === "ann",
    complete: { name: (_typed, _others, { locals }) => locals.db.names() },
  },
  ({ name }, { locals }) => name + locals.tenant,
);
server.method("a/b", (_, { locals }) => ({ tenant: locals.tenant }));

// @ts-expect-error The locals have no user.
server.use(({ context }, next) => ((context.locals.user = "ann"), next()));
// @ts-expect-error The tenant is a string.
server.use(({ context }, next) => ((context.locals.tenant = 1), next()));
// @ts-expect-error The locals have no user.
server.use(rateLimit({ limit: 1, windowMs: 1, key: ({ context }) => context.locals.user }));
// @ts-expect-error The locals have no user.
server.tool("t", { confirm: (_, { locals }) => locals.user }, () => "");
// @ts-expect-error The locals have no user.
server.tool("t", { visible: ({ locals }) => locals.user }, () => "");
// @ts-expect-error The locals have no user.
server.tool("t", { task: { prepare: (_, { locals }) => locals.user } }, () => "");
// @ts-expect-error The locals have no user.
server.tool("t", {}, (_, { locals }) => locals.user);
// @ts-expect-error The locals have no user.
server.resource("a://{b}", { visible: ({ locals }) => locals.user }, () => "");
// @ts-expect-error The locals have no user.
server.resource("a://{b}", { list: ({ locals }) => locals.user }, () => "");
// @ts-expect-error The locals have no user.
server.resource("a://{b}", { complete: { b: (_a, _b, { locals }) => locals.user } }, () => "");
// @ts-expect-error The locals have no user.
server.resource("a://{b}", {}, (_, { locals }) => locals.user);
// @ts-expect-error The locals have no user.
server.prompt("p", { visible: ({ locals }) => locals.user }, () => "");
// @ts-expect-error The locals have no user.
server.prompt("p", { arguments: named, complete: { name: (_a, _b, c) => c.locals.user } }, String);
// @ts-expect-error The locals have no user.
server.prompt("p", { arguments: named }, (_, { locals }) => locals.user);
// @ts-expect-error The locals have no user.
server.method("a/b", (_, { locals }) => locals.user);

// What knows nothing of the locals works with any server.
declare const middleware: Middleware;
declare const visible: Visible;
declare const completer: Completer;
declare const handler: ToolHandler;
declare const options: ToolOptions;
declare function register(server: Server): void;
declare function ask(context: Context): string;
declare function describe(context: RequestContext): string;
server.use(audit({ write: () => {} }));
server.use(rateLimit({ limit: 1, windowMs: 1 }));
server.use(middleware);
server.tool("t", options, handler);
server.tool("t", { visible, confirm: (_, context) => describe(context) }, (_, c) => ask(c));
server.prompt("p", { arguments: named, complete: { name: completer } }, (_, c) => ask(c));
register(server);
export const all: Server[] = [server, plain];
server.mount(plain);
plain.mount(server, { prefix: "inner" });
server.mount(new Server<Pick<Locals, "tenant">>(info));
server.mount(new Server<{ ledger: number }>(info));
// @ts-expect-error The two servers have different types for locals.tenant.
server.mount(new Server<{ tenant: number }>(info));
memoryTransport(server);
fetchHandler(server);
nodeHandler(server);
await serveHttp(server);
await serveStdio(server);
server.bind();

// A server that declares no locals may use any name, and a generic helper knows its constraint.
plain.use(({ context }, next) => ((context.locals.anything = 1), next()));
plain.tool("t", {}, (_, { locals }) => locals.anything);
export function addTenant<Own extends { tenant: string }>(
  to: Server<Own>,
  own: Middleware<Own>,
): void {
  to.use(own);
  to.use(middleware);
  to.tool("t", {}, (_, context) => context.locals.tenant + ask(context));
  register(to);
  to.mount(plain);
}
addTenant(server, middleware);
// @ts-expect-error Optional locals are declared too.
new Server<{ tenant?: string }>(info).tool("t", {}, (_, { locals }) => locals.user);

// What needs locals works only with a server that has them.
declare const forTenants: Middleware<Pick<Locals, "tenant">>;
declare const forUsers: Middleware<{ user: string }>;
declare function registerForUsers(server: Server<{ user: string }>): void;
server.use(forTenants);
// @ts-expect-error The locals have no user.
server.use(forUsers);
// @ts-expect-error The locals have no user.
registerForUsers(server);
