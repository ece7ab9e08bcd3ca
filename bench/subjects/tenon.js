// Tenon as the docs show it, with no option set but `auth` in the realistic rows.
import { Server } from "mcp-tenon";
import { serveHttp, serveStdio } from "mcp-tenon/node";
import { INFO, realistic, TOOLS, transport } from "./workload.js";

const server = new Server(INFO);
for (const { name, run, ...options } of TOOLS) server.tool(name, options, run);

let auth;
if (realistic) {
  const { protect } = await import("mcp-tenon/auth");
  auth = protect({ verify: realistic.findCaller });
  server.use((_request, next) => realistic.timed(next));
}

if (transport === "http") console.log((await serveHttp(server, { port: 0, auth })).url);
else await serveStdio(server);
