// A client under test: `node client.js LIBRARY REVISION TARGET_JSON`. It calls on command.
const [library, revision, targetJson] = process.argv.slice(2);
const target = JSON.parse(targetJson);
const INFO = { name: "bench", version: "1.0.0" };

async function official({ Client, StdioClientTransport, StreamableHTTPClientTransport }, options) {
  const client = new Client(INFO, options);
  await client.connect(
    target.url
      ? new StreamableHTTPClientTransport(new URL(target.url))
      : new StdioClientTransport(target),
  );
  return [client, (args) => client.callTool({ name: "add", arguments: args })];
}

const all = async (...names) =>
  Object.assign({}, ...(await Promise.all(names.map((name) => import(name)))));

const CONNECT = {
  async tenon() {
    const { connect } = await import("mcp-tenon/node");
    const client = await connect(target, { revisions: [revision] });
    return [client, (args) => client.callTool("add", args)];
  },
  async "official-1"() {
    const folder = "@modelcontextprotocol/sdk/client";
    return official(
      await all(`${folder}/index.js`, `${folder}/stdio.js`, `${folder}/streamableHttp.js`),
    );
  },
  async "official-2"() {
    const sdk = await all("@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio");
    const stateless = process.argv.includes("stateless");
    return official(sdk, stateless ? { versionNegotiation: { mode: { pin: revision } } } : {});
  },
};

const [client, add] = await CONNECT[library]();
await client.listTools();

process.on("message", async ({ ask, ms, inFlight }) => {
  if (ask !== "calls") return;
  const until = performance.now() + ms;
  let calls = 0;
  async function worker() {
    // Reading the clock for every call would be counted as the client's work.
    while (calls % 16 !== 0 || performance.now() < until) {
      const a = calls++;
      const { content } = await add({ a, b: 1 });
      if (content[0].text !== String(a + 1)) throw new Error(`${a} + 1 is not ${content[0].text}.`);
    }
  }
  await Promise.all(Array.from({ length: inFlight }, worker));
  process.send(calls);
});
process.send("ready");
