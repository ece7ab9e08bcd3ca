// An official client, taking the steps that `tenon check-client` asks for: 1|2 URL|COMMAND ARGS...
const [major, first, ...args] = process.argv.slice(2);
const load = (one, two) =>
  import(
    major === "1" ? `@modelcontextprotocol/sdk/client/${one}.js` : `@modelcontextprotocol/${two}`
  );
const { Client } = await load("index", "client");
const transport = first.startsWith("http")
  ? new (await load("streamableHttp", "client")).StreamableHTTPClientTransport(new URL(first))
  : new (await load("stdio", "client/stdio")).StdioClientTransport({ command: first, args });

const client = new Client(
  { name: "peer", version: "1.0.0" },
  { versionNegotiation: { mode: "auto" } },
);
try {
  await client.connect(transport);
  const tools = [];
  let cursor;
  do {
    const page = await client.listTools(cursor === undefined ? undefined : { cursor });
    tools.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  for (const { name, inputSchema } of tools) {
    const properties = Object.entries(inputSchema.properties ?? {});
    await client.callTool({
      name,
      arguments: Object.fromEntries(properties.map(([key, one]) => [key, one.default])),
    });
  }
  await transport.terminateSession?.();
} finally {
  await client.close();
}
