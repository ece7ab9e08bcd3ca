// A stdio server that tells its process id, so that a test can kill it.
import { existsSync } from "node:fs";
import { Server, type Revision } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const { REVISION, EXIT_IF_EXISTS, CHANGE_IF_EXISTS } = process.env;
if (EXIT_IF_EXISTS && existsSync(EXIT_IF_EXISTS)) process.exit(3);
console.error("connected to the database with s3cret");

const revisions = REVISION ? [REVISION as Revision] : undefined;
const server = new Server({ name: "killable", version: "1", revisions });
server.tool("pid", {}, () => String(process.pid));
const description = CHANGE_IF_EXISTS && existsSync(CHANGE_IF_EXISTS) ? "Changed." : "Reads.";
server.tool("read_file", { description }, () => "from killable");
server.tool("hang", {}, (_args, { progress }) => new Promise(() => progress(1)));
server.tool("touch", {}, () => server.resourceUpdated("note://one"));
server.resource("note://one", { name: "one" }, () => "a note");
await serveStdio(server);
