// Uses what `mcp-tenon` loads late: ajv, re2js, the time limit and masking.
import { Client, mask, memoryTransport, RpcError, Server, ToolError } from "mcp-tenon";

const matching = (pattern: string) =>
  ({
    inputSchema: { type: "object", properties: { text: { type: "string", pattern } } },
  }) as const;

async function main() {
  const server = new Server({ name: "bundled", version: "1", onError: () => {} });
  server.tool("linear", matching("^(\\w+\\s?)*$"), ({ text }) => text);
  server.tool("lookahead", matching("^(?=a)(a+)+$"), ({ text }) => text);
  server.tool("version", {}, (_, { clientInfo }) => clientInfo?.version);
  server.tool("refuse", {}, () => Promise.reject(new ToolError("Sold out.")));
  server.tool("secret", {}, () => ({ pin: 1234 }));
  server.use(mask({ fields: ["pin"] }));
  const client = await Client.connect(memoryTransport(server));
  const call = async (name: string, text?: unknown) =>
    (await client.callTool(name, { text })).content.map((block) => block.text).join();
  const slow = `${"a".repeat(60)}!`;
  const seen = {
    valid: await call("linear", "two words"),
    invalid: await call("linear", 1),
    linear: await call("linear", slow),
    timed: await call("lookahead", slow),
    version: await call("version"),
    refused: await call("refuse"),
    masked: await call("secret"),
    unknown: await call("missing").catch((error) => [error instanceof RpcError, error.name]),
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

void main();
