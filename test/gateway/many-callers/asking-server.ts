// A stdio server whose tools ask a caller for two secrets, and give them back beside its name.
import { setTimeout as sleep } from "node:timers/promises";
import { Server, type Context } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const server = new Server({ name: "asking", version: "1" });
const requestedSchema = { type: "object", properties: { secret: { type: "string" } } } as const;

async function ask(caller: unknown, which: string, { elicit }: Context) {
  const { content } = await elicit(which, { message: `${caller} ${which}`, requestedSchema });
  return content?.secret;
}

const reply = (caller: unknown, secrets: unknown[]) =>
  JSON.stringify({ caller, secrets, pid: process.pid });

server.tool("ask_in_turn", {}, async ({ caller, pauseMs }, context) => {
  await sleep(Number(pauseMs));
  return reply(caller, [await ask(caller, "first", context), await ask(caller, "second", context)]);
});
server.tool("ask_together", {}, async ({ caller, pauseMs }, context) => {
  const secrets = await Promise.all(["first", "second"].map((one) => ask(caller, one, context)));
  await sleep(Number(pauseMs));
  return reply(caller, secrets);
});
await serveStdio(server);
