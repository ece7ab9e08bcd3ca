// A tracker for many tenants, each with a SQLite file of its own. Two servers are mounted on a
// third, which finds the tenant. Run it to serve HTTP; it prints an API key for each tenant.
import { AsyncLocalStorage } from "node:async_hooks";
import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import fastify, { type FastifyRequest } from "fastify";
import { mask, rateLimit, RpcError, Server, ToolError } from "mcp-tenon";
import type { Visible, Wrapper } from "mcp-tenon";
import { nodeHandler } from "mcp-tenon/node";
import { z } from "zod";

export type User = { id: string; scopes: string[]; key: string; tenant: string; paid?: boolean };
type Locals = { user: User; team: string[]; db: Database.Database };

const TABLES = `create table if not exists tickets (id integer primary key, title text unique, owner, agent, request);
  create table if not exists invoices (id integer primary key, cents integer, iban text)`;
const requestId = new AsyncLocalStorage<string>();
const uriOf = ({ user }: Locals, id: unknown): string => `tracker://${user.tenant}/tickets/${id}`;
const idsIn = ({ db }: Locals): string[] =>
  db.prepare("select id from tickets").pluck().all().map(String);

function tickets(): Server<Locals> {
  const server = new Server<Locals>({ name: "tickets", version: "1.0.0" });
  const inputSchema = z.object({ title: z.string() });
  const outputSchema = z.object({ uri: z.string() });
  server.tool("open", { inputSchema, outputSchema }, ({ title }, { locals, headers }) => {
    const { lastInsertRowid } = locals.db
      .prepare("insert into tickets (title, owner, agent, request) values (?, ?, ?, ?)")
      .run(title, locals.user.id, headers.get("user-agent"), requestId.getStore());
    const uri = uriOf(locals, lastInsertRowid);
    server.resourceUpdated(uri); // Only those who may read the ticket hear of it.
    server.resourceUpdated("tracker://mine", { principal: locals.user.id });
    server.listChanged("resources", { principal: locals.team });
    return { uri };
  });
  server.resource(
    "tracker://{tenant}/tickets/{id}",
    {
      name: "ticket",
      list: ({ locals }) => idsIn(locals).map((id) => ({ uri: uriOf(locals, id), name: id })),
      complete: {
        id: (typed, _, { locals }) => idsIn(locals).filter((id) => id.startsWith(typed)),
      },
    },
    ({ id }, { uri, locals }) =>
      uri === uriOf(locals, id)
        ? locals.db.prepare("select * from tickets where id = ?").get(id)
        : null,
  );
  server.resource("tracker://mine", { name: "my tickets" }, (_, { locals: { db, user } }) =>
    db.prepare("select id, title from tickets where owner = ?").all(user.id),
  );
  server.prompt("triage", { arguments: z.object({ id: z.string() }) }, ({ id }, { locals }) => {
    const title = locals.db.prepare("select title from tickets where id = ?").pluck().get(id);
    if (!title) throw new RpcError(-32602, `There is no ticket ${id}.`);
    return `Say how urgent this is: ${title}`;
  });
  return server;
}

function billing(): Server<Locals> {
  const server = new Server<Locals>({ name: "billing", version: "1.0.0" });
  const visible: Visible<Locals> = ({ locals }) => locals.user.paid;
  server.use(mask({ fields: ["iban"] }));
  server.tool(
    "charge",
    {
      visible,
      scopes: ["billing"],
      inputSchema: z.object({ cents: z.int(), iban: z.string() }),
      confirm: ({ cents }, { locals }) => `Charge ${locals.user.tenant} ${cents} cents?`,
    },
    ({ cents, iban }, { locals: { db } }) =>
      db.prepare("insert into invoices (cents, iban) values (?, ?) returning *").get(cents, iban),
  );
  server.tool("export", { visible, task: true }, (_, { locals, progress }) => {
    progress(0, 1, "Reading the invoices");
    return { invoices: locals.db.prepare("select * from invoices").all() };
  });
  return server;
}

/** Tells the model what it can mend. Any other exception stays on the server. */
const translate: Wrapper = (next) =>
  next().catch((error: unknown) => {
    const isTaken = error instanceof Database.SqliteError && error.code.endsWith("_UNIQUE");
    throw isTaken ? new ToolError("A ticket with that title is already open.") : error;
  });

export function tracker(folder: string, users: User[]): Server<Locals> {
  const server = new Server<Locals>({ name: "tracker", version: "1.0.0" });
  server.use(({ context: { principal, locals, defer }, wrapTask }, next) => {
    const user = users.find(({ id }) => id === principal?.id);
    if (!user) throw new RpcError(-32600, "Sign in first.");
    const team = users.filter(({ tenant }) => tenant === user.tenant).map(({ id }) => id);
    const db = new Database(join(folder, `${user.tenant}.db`));
    defer(() => db.close()); // This waits for a task, too.
    Object.assign(locals, { user, team, db: db.exec(TABLES) });
    wrapTask(translate);
    return translate(next);
  });
  server.use(
    rateLimit({ limit: 60, windowMs: 60_000, key: ({ context }) => context.locals.user.tenant }),
  );
  server.mount(tickets(), { prefix: "tickets" });
  server.mount(billing(), { prefix: "billing" });
  return server;
}

export function trackerApp(folder: string, users: User[]) {
  const app = fastify();
  const byKey = new Map<unknown, User>(users.map((user) => [user.key, user]));
  const auth = ({ headers }: FastifyRequest) => byKey.get(headers["x-api-key"]);
  app.addHook("onRequest", (_request, _reply, done) => requestId.run(crypto.randomUUID(), done));
  return app.all("/mcp", nodeHandler(tracker(folder, users), { auth }));
}

if (process.argv[1] && import.meta.filename === realpathSync(process.argv[1])) {
  const users = [
    { id: "ann", tenant: "acme", scopes: ["billing"], paid: true, key: crypto.randomUUID() },
    { id: "bob", tenant: "globex", scopes: [], key: crypto.randomUUID() },
  ];
  const app = trackerApp(mkdtempSync(join(tmpdir(), "tracker-")), users);
  console.log(
    `${await app.listen({ host: "127.0.0.1", port: Number(process.argv[2] ?? 3000) })}/mcp`,
  );
  for (const { tenant, key } of users) console.log(`${tenant}: ${key}`);
}
