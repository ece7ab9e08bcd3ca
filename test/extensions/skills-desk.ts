import { Server } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";
import { addSkills } from "mcp-tenon/skills";

const server = new Server({ name: "desk", version: "1.0.0" });
await addSkills(server, new URL("../../examples/skills", import.meta.url));
await serveStdio(server);
