// Serves a skill that it has written, and loads it.
import { mkdirSync, writeFileSync } from "node:fs";
import { Client, ClientError, memoryTransport, Server } from "mcp-tenon";
import { addSkills, loadSkill } from "mcp-tenon/skills";

async function main() {
  mkdirSync("greet");
  writeFileSync("greet/SKILL.md", "---\nname: greet\ndescription: >\n  Says hello.\n---\nGreet.");
  const server = new Server({ name: "bundled", version: "1" });
  await addSkills(server, "greet");
  const client = await Client.connect(memoryTransport(server));
  const { instructions, readText } = await loadSkill(client, "skill://greet/SKILL.md");
  const isTyped = await readText("none.md").catch((error) => error instanceof ClientError);
  await client.close();
  console.log(JSON.stringify({ instructions, isTyped }));
}

void main();
