// A host that pins one server under the given name, once its parent says so.
import { once } from "node:events";
import { memoryTransport, Server } from "mcp-tenon";
import { Host } from "mcp-tenon/host";

const [pins, name = ""] = process.argv.slice(2);
const server = new Server({ name, version: "1" });
server.tool("read", {}, () => "");
const host = await Host.start({ servers: { [name]: () => memoryTransport(server) }, pins });
process.send!("ready");
await once(process, "message");
await host.tools();
await host.close();
process.disconnect();
