// The official SDK, version 2. With the argument `low`, it uses the low-level API.
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { highLevel, lowLevel, prepare, sessionHandler } from "./official.js";
import { handlerOf, MESSAGE_BYTES, realistic, transport } from "./workload.js";

const [low, stateless, start] = ["low", "stateless", "start"].map((x) => process.argv.includes(x));

// It starts soonest with zod. For calls, neither zod nor arktype is faster than its own ajv.
const convert = start ? (await import("./schemas/zod.js")).toZod : sdk.fromJsonSchema;
const tools = prepare(convert, handlerOf);
const makePlainServer = low
  ? lowLevel(tools, sdk.Server, "tools/list", "tools/call")
  : highLevel(tools, sdk.McpServer);

const timed = (request, context, next) => realistic.timed(() => next(request, context));

function makeServer() {
  const server = makePlainServer();
  if (realistic) (low ? server : server.server).use("tools/call", timed);
  return server;
}

async function verifyAccessToken(token) {
  const caller = await realistic.findCaller(token);
  if (!caller) throw new sdk.OAuthError(sdk.OAuthErrorCode.InvalidToken, "The key is unknown.");
  // The SDK refuses a token that has no expiry.
  return { token, clientId: caller.id, scopes: caller.scopes, expiresAt: 2 ** 32 };
}

/** Its `toNodeHandler`, and event streams, are slower than this. */
function statelessHandler() {
  const { fetch } = sdk.createMcpHandler(makeServer, { legacy: "reject", responseMode: "json" });
  return async (request, authInfo) =>
    fetch(request, { authInfo, parsedBody: await request.json() });
}

if (transport === "http") {
  const { serveFetch } = await import("./fetch-server.js");
  const handle = stateless
    ? statelessHandler()
    : sessionHandler(makeServer, sdk.WebStandardStreamableHTTPServerTransport);
  serveFetch(handle, sdk.requireBearerAuth({ verifier: { verifyAccessToken } }));
} else {
  const options = { maxBufferSize: MESSAGE_BYTES };
  const stdio = new StdioServerTransport(process.stdin, process.stdout, options);
  if (stateless) serveStdio(makeServer, { transport: stdio });
  else await makeServer().connect(stdio);
}
