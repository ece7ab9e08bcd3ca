import { serveHttp } from "mcp-tenon/node";
import { addSkills } from "mcp-tenon/skills";
import { officialFixture } from "./fixture.js";

const server = officialFixture();
await addSkills(server, new URL("../../examples/skills", import.meta.url));
console.log((await serveHttp(server, { port: 0, pollAfterMs: 1000 })).url);
