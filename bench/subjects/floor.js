// The baseline, which the table calls the floor. It does the least that gives the right answers: it
// parses, awaits the handler and stringifies, and validates nothing.
import { INFO, listen, listing, realistic, resultOf, TOOLS, transport } from "./workload.js";

const tools = new Map(TOOLS.map(({ name, run }) => [name, run]));
const capabilities = { tools: {} };
const UNCACHED = { resultType: "complete", ttlMs: 0, cacheScope: "private" };

function describe(method, params, stated) {
  if (method === "tools/list") return { tools: listing(), ...(stated && UNCACHED) };
  if (method === "initialize")
    return { protocolVersion: params.protocolVersion, capabilities, serverInfo: INFO };
  return { supportedVersions: [stated], capabilities, ...UNCACHED };
}

/** Gives `send` the answer's text. A callback costs less than a second promise would. */
function answer({ id, method, params }, send) {
  const stated = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  if (method !== "tools/call")
    return send(JSON.stringify({ jsonrpc: "2.0", id, result: describe(method, params, stated) }));
  const run = tools.get(params.name);
  const running = realistic ? realistic.timed(() => run(params.arguments)) : run(params.arguments);
  running.then((value) => {
    const result = resultOf(value);
    if (stated) result.resultType = "complete";
    send(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
}

/** A listener that is handed the parsed body, which is undefined if there is none. */
const withBody = (listener) => (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const text = (chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)).toString();
    listener(request, response, text === "" ? undefined : JSON.parse(text));
  });
};

function respond(_request, response, message) {
  if (message?.id === undefined)
    return response.writeHead(message ? 202 : 405, { "content-length": 0 }).end();
  answer(message, (body) => {
    const length = Buffer.byteLength(body);
    response.writeHead(200, { "content-type": "application/json", "content-length": length });
    response.end(body);
  });
}

async function respondWithKey(request, response, message) {
  if (await realistic.findCaller(realistic.bearerToken(request.headers.authorization)))
    respond(request, response, message);
  else response.writeHead(401, { "content-length": 0 }).end();
}

if (transport === "http") {
  listen(withBody(realistic ? respondWithKey : respond));
} else {
  let held = [];
  let output = "";
  const flush = () => {
    process.stdout.write(output);
    output = "";
  };
  // A tick that a promise's callback asks for runs after all such callbacks, so one write has them all.
  const send = (text) => {
    if (output === "") process.nextTick(flush);
    output += `${text}\n`;
  };
  process.stdin.on("data", (chunk) => {
    const end = chunk.lastIndexOf(10);
    if (end === -1) return held.push(chunk);
    const whole = chunk.subarray(0, end);
    const text = (held.length > 0 ? Buffer.concat([...held, whole]) : whole).toString();
    held = end + 1 < chunk.length ? [chunk.subarray(end + 1)] : [];
    for (const line of text.split("\n")) {
      const message = JSON.parse(line);
      if (message.id !== undefined) answer(message, send);
    }
  });
}
