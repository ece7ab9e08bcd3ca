// The command `mcp-proxy` serves only HTTP. Its README gives this call for the other direction.
import { ServerType, startStdioServer } from "mcp-proxy";

const [url, upstreamProtocol] = process.argv.slice(2);
await startStdioServer({ serverType: ServerType.HTTPStream, url, upstreamProtocol });
