// Uses the parts of `mcp-tenon/auth` that need no jose: a fixed token, and a file of logins.
import { Server } from "mcp-tenon";
import { fileStore, protect, userLogin } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";

const TOKEN = "a-token-that-only-this-test-accepts";

async function main() {
  const server = new Server({ name: "bundled", version: "1" });
  server.tool("who", {}, (_, { principal }) => principal?.id);
  const { url, close } = await serveHttp(server, { port: 0, auth: protect({ token: TOKEN }) });
  await fileStore("logins.json").update(url, () => ({
    version: 1,
    issuer: url,
    resource: url,
    tokenEndpoint: url,
    client: { id: "bundled", method: "none", source: "given" },
    scopes: [],
    accessToken: TOKEN,
  }));
  const client = await connect({ url, auth: userLogin({ store: fileStore("logins.json") }) });
  const { content } = await client.callTool("who");
  await client.close();
  await close();
  console.log(JSON.stringify({ caller: content[0].text }));
}

void main();
