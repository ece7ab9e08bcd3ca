// The baseline, which the table calls the floor. It does the least that gives the right answers: it
// parses, adds and stringifies, and checks nothing.
import { INFO, listen, listing, textResult, TOOLS, transport, withBody } from "./workload.js";

const tools = new Map(TOOLS.map(({ name, run }) => [name, run]));
const capabilities = { tools: {} };
const UNCACHED = { resultType: "complete", ttlMs: 0, cacheScope: "private" };

function resultOf(method, params) {
  const stated = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  if (method === "tools/call") {
    const result = textResult(tools.get(params.name)(params.arguments));
    if (stated) result.resultType = "complete";
    return result;
  }
  if (method === "tools/list") return { tools: listing(), ...(stated && UNCACHED) };
  if (method === "initialize")
    return { protocolVersion: params.protocolVersion, capabilities, serverInfo: INFO };
  return { supportedVersions: [stated], capabilities, ...UNCACHED };
}

const answer = ({ id, method, params }) =>
  JSON.stringify({ jsonrpc: "2.0", id, result: resultOf(method, params) });

if (transport === "http") {
  listen(
    withBody((_request, response, message) => {
      if (message?.id === undefined)
        return response.writeHead(message ? 202 : 405, { "content-length": 0 }).end();
      const body = answer(message);
      const length = Buffer.byteLength(body);
      response.writeHead(200, { "content-type": "application/json", "content-length": length });
      response.end(body);
    }),
  );
} else {
  let held = [];
  process.stdin.on("data", (chunk) => {
    const end = chunk.lastIndexOf(10);
    if (end === -1) return held.push(chunk);
    const whole = chunk.subarray(0, end);
    const text = (held.length > 0 ? Buffer.concat([...held, whole]) : whole).toString();
    held = end + 1 < chunk.length ? [chunk.subarray(end + 1)] : [];
    let output = "";
    for (const line of text.split("\n")) {
      const message = JSON.parse(line);
      if (message.id !== undefined) output += `${answer(message)}\n`;
    }
    if (output !== "") process.stdout.write(output);
  });
}
