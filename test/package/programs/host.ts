// Starts a server that a JSONC file lists, pins its tool, and starts it again with the tool changed.
import { writeFileSync } from "node:fs";
import { Server } from "mcp-tenon";
import { Host, readConfig } from "mcp-tenon/host";
import { serveStdio } from "mcp-tenon/node";

function serve(description: string) {
  const server = new Server({ name: "bundled", version: "1" });
  server.tool("greet", { description }, () => "Hello.");
  return serveStdio(server);
}

async function start(description: string) {
  const entry = JSON.stringify({ command: process.execPath, args: [process.argv[1], description] });
  writeFileSync("mcp.json", `// A comment.\n{ "mcpServers": { "child": ${entry}, } }`);
  const servers = await readConfig("mcp.json");
  const options = { trusted: { child: true }, pins: "pins.json", waitMs: 100_000 };
  return Host.start({ servers, ...options, onWarning: () => {} });
}

async function main() {
  const first = await start("Greets.");
  const { content } = await first.callTool("child__greet", {});
  await first.close();
  const second = await start("Does something else.");
  const offered = await second.tools();
  const [{ state }] = second.status();
  await second.close();
  writeFileSync("broken.json", '{\n"a": 1\n"b": 2 }');
  const mistake = await readConfig("broken.json").catch((error) => error.message);
  console.log(JSON.stringify({ answer: content[0].text, state, offered, mistake }));
}

void (process.argv[2] ? serve(process.argv[2]) : main());
