// This library's client, taking the steps that `tenon check-client` asks for.
import { connect } from "mcp-tenon/node";

const [first, ...args] = process.argv.slice(2);
const target = first.startsWith("http") ? { url: first } : { command: first, args };
const client = await connect(target, {
  elicit: () => ({ action: "accept", content: {} }),
  sample: () => ({ role: "assistant", content: { type: "text", text: "Hello." }, model: "none" }),
  roots: () => [{ uri: "file:///work" }],
});
try {
  for (const { name, inputSchema } of await client.listTools()) {
    const properties = Object.entries(inputSchema.properties ?? {});
    await client.callTool(
      name,
      Object.fromEntries(properties.map(([key, one]) => [key, one.default])),
    );
  }
} finally {
  await client.close();
}
