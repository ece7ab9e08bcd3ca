// The client that the official suite tests. It is given a URL, and the scenario in its environment.
import type { Client, JsonSchema } from "mcp-tenon";
import { connect } from "mcp-tenon/node";

const url = process.argv.at(-1)!;
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? "";
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

function argumentsFor({ properties = {} }: JsonSchema, object: JsonSchema) {
  const samples = { number: 2, integer: 2, string: "text", boolean: true, object };
  const fields = Object.entries(properties as Record<string, { type: keyof typeof samples }>);
  return Object.fromEntries(fields.map(([name, { type }]) => [name, samples[type]]));
}

/** Uses all that the server offers, going on after a failure: the suite judges the wire. */
async function useEverything(client: Client) {
  const tools = await client.listTools();
  // One scenario wants a listed schema back as an argument, to see that nothing was lost from it.
  const richest = tools.map((tool) => tool.inputSchema).find((schema) => "$defs" in schema);
  const calls =
    context.toolCalls ??
    tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool.inputSchema, richest!) }));
  for (const call of calls) await client.callTool(call.name, call.arguments).catch(console.error);
  for (const { uri } of await client.listResources()) await client.readResource(uri);
  for (const { name } of await client.listPrompts()) await client.getPrompt(name);
}

if (scenario.startsWith("auth/")) {
  const { runAuthScenario } = await import("./auth-client.js");
  await runAuthScenario(url, scenario, context);
} else {
  const client = await connect(
    { url },
    {
      elicit: () => ({ action: "accept", content: {} }),
      sample: () => ({ role: "assistant", model: "none", content: { type: "text", text: "Yes." } }),
      roots: () => [],
    },
  );
  await useEverything(client);
  await client.close();
}
