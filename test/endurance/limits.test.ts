import { expect, test } from "vitest";
import { clientOf, newServer, STATELESS, wireTo } from "../core/support.js";

test("a schema of limits.schemaBytes is taken, and a longer one refused", () => {
  const schema = (length: number) => ({ type: "object", description: "é".repeat(length) });
  const schemaBytes = Buffer.byteLength(JSON.stringify(schema(100)));
  const server = newServer({ limits: { schemaBytes } });
  server.tool("fits", { inputSchema: schema(100) }, () => "");
  expect(() => server.tool("long", { inputSchema: schema(101) }, () => "")).toThrow(
    "limits.schemaBytes",
  );
});

function notes() {
  const server = newServer({ limits: { subscriptions: 2 } });
  for (const name of "abc") server.resource(`note://${name}`, { name }, () => name);
  return server;
}

test("a session follows no more than limits.subscriptions", async () => {
  const client = await clientOf(notes(), "2025-11-25");
  const stop = await client.subscribe("note://a", () => {});
  await client.subscribe("note://b", () => {});
  await expect(client.subscribe("note://c", () => {})).rejects.toThrow("limits.subscriptions");
  await stop();
  await client.subscribe("note://c", () => {});
});

test("a listen request follows no more than limits.subscriptions", async () => {
  const wire = await wireTo(notes(), STATELESS);
  const resourceSubscriptions = ["note://a", "note://b", "note://c"];
  const { error } = await wire.ask("subscriptions/listen", {
    notifications: { resourceSubscriptions },
  });
  expect(error.message).toContain("limits.subscriptions");
});
