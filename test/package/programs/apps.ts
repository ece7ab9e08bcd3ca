// Mounts a server that has a view, and reads that view as a host does.
import { Client, memoryTransport, Server } from "mcp-tenon";
import { APPS_CAPABILITIES, view, viewUriOf } from "mcp-tenon/apps";

async function main() {
  const [outer, clock] = ["outer", "clock"].map((name) => new Server({ name, version: "1" }));
  clock.tool("show", { view: view({ html: "<p>Tick" }) }, () => "Noon.");
  outer.mount(clock, { prefix: "clock" });
  const client = await Client.connect(memoryTransport(outer), { capabilities: APPS_CAPABILITIES });
  const tools = await client.listTools();
  const { contents } = await client.readResource(viewUriOf(tools[0]));
  await client.close();
  console.log(JSON.stringify({ names: tools.map(({ name }) => name), html: contents[0].text }));
}

void main();
