// A support desk. Run it to serve stdio, or with `--port 3000` to serve HTTP.
import { realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Server, ToolError, type ServerOptions } from "mcp-tenon";
import { serveHttp, serveStdio } from "mcp-tenon/node";
import { supportData } from "./support-data.js";

const orderId = {
  type: "object",
  properties: { id: { type: "string", description: "An order's id, such as A1." } },
  required: ["id"],
  additionalProperties: false,
} as const;

export function supportDesk(options: Partial<ServerOptions> = {}): Server {
  const { tickets, orders, policies, followups } = supportData();
  const server = new Server({
    name: "support-desk",
    version: "1.0.0",
    instructions: "Read the policy under kb://policies/ before you promise anything.",
    ...options,
  });

  function findOrder(id: string) {
    const order = orders.get(id);
    if (!order) throw new ToolError(`No order ${id}. A ticket's "order" field holds the id.`);
    return order;
  }

  server.tool(
    "search_tickets",
    {
      description: "Find tickets by words in their subject, by status, or both.",
      inputSchema: {
        type: "object",
        properties: {
          query: { type: "string", description: "Words to look for.", default: "" },
          status: { type: "string", enum: ["open", "closed"] },
        },
        additionalProperties: false,
      },
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    ({ query, status }) => ({
      tickets: tickets
        .filter((ticket) => ticket.subject.toLowerCase().includes(query.toLowerCase()))
        .filter((ticket) => !status || ticket.status === status),
    }),
  );

  server.tool(
    "get_order",
    {
      description: "Look an order up by its id.",
      inputSchema: orderId,
      outputSchema: {
        type: "object",
        properties: {
          id: { type: "string" },
          item: { type: "string" },
          total: { type: "number" },
          status: { type: "string", enum: ["shipped", "delivered", "refunded"] },
        },
        required: ["id", "item", "total", "status"],
      },
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    ({ id }) => findOrder(id),
  );

  server.tool(
    "create_followup_task",
    {
      description: "Leave a task on a ticket for the support team.",
      inputSchema: {
        type: "object",
        properties: {
          ticket: { type: "string", description: "A ticket's id, such as T1." },
          note: { type: "string", minLength: 1 },
          priority: { type: "string", enum: ["low", "normal", "high"], default: "normal" },
        },
        required: ["ticket", "note"],
        additionalProperties: false,
      },
      annotations: { destructiveHint: false },
    },
    (task) => {
      if (!tickets.some(({ id }) => id === task.ticket))
        throw new ToolError(`No ticket ${task.ticket}. search_tickets lists them.`);
      followups.push({ id: `F${followups.length + 1}`, ...task });
      return followups.at(-1);
    },
  );

  server.tool(
    "refund_order",
    {
      description: "Refund an order in full. The user is asked to confirm.",
      inputSchema: orderId,
      annotations: { destructiveHint: true, idempotentHint: true },
      confirm: ({ id }) => `Refund $${findOrder(id).total} for order ${id}?`,
    },
    ({ id }) => {
      const order = findOrder(id);
      if (order.status === "refunded") return `Order ${id} has already been refunded.`;
      order.status = "refunded";
      return `Refunded $${order.total} for order ${id}.`;
    },
  );

  server.tool(
    "export_tickets",
    {
      description: "Export every ticket as JSON Lines. It is slow, so it runs as a task.",
      inputSchema: {
        type: "object",
        properties: { msPerTicket: { type: "integer", minimum: 0, maximum: 60_000, default: 200 } },
        additionalProperties: false,
      },
      annotations: { readOnlyHint: true },
      task: true,
    },
    async ({ msPerTicket }, { signal, progress }) => {
      const lines: string[] = [];
      for (const ticket of tickets) {
        await sleep(msPerTicket, undefined, { signal });
        progress(lines.push(JSON.stringify(ticket)), tickets.length, `Exported ${ticket.id}`);
      }
      return lines.join("\n");
    },
  );

  const topics = [...policies.keys()];
  server.resource(
    "kb://policies/{topic}",
    {
      name: "policy",
      description: "What the desk may promise, by topic.",
      mimeType: "text/plain",
      list: () => topics.map((topic) => ({ uri: `kb://policies/${topic}`, name: topic })),
      complete: { topic: (typed) => topics.filter((topic) => topic.startsWith(typed)) },
    },
    ({ topic }) => policies.get(topic),
  );

  server.prompt(
    "analyze_customer_issue",
    {
      description: "Work out what a customer needs, and what the policies allow.",
      arguments: [{ name: "issue", description: "The customer's words.", required: true }],
    },
    ({ issue }) =>
      `A customer writes: ${issue}\n\nOur policies:\n${[...policies.values()].join("\n")}\n\n` +
      "Say what went wrong, which policy applies, and what to do next.",
  );

  return server;
}

if (process.argv[1] && import.meta.filename === realpathSync(process.argv[1])) {
  const { port } = parseArgs({ options: { port: { type: "string" } } }).values;
  if (port === undefined) await serveStdio(supportDesk());
  else console.log((await serveHttp(supportDesk(), { port: Number(port) })).url);
}
