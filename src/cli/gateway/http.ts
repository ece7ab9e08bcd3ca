// Serves a gateway over HTTP, with its authentication and its health route.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { HttpOptions } from "../../transports/http/server/options.js";
import { listenOnHttp } from "../../transports/http/server/serve-http.js";
import { isLoopback } from "../../util/http/loopback.js";
import { quote } from "../../util/text.js";
import { parsePort } from "../command-line.js";
import { serveUntilInterrupted } from "../interrupts.js";
import { tokenOf, type Gateway } from "./assemble.js";
import { namesIn, type GatewayLine } from "./flags.js";

async function authOf(line: GatewayLine): Promise<HttpOptions["auth"]> {
  const { issuer, resource, scope, host = "127.0.0.1", "no-auth": isOpen } = line.values;
  const token = tokenOf(line);
  if ([token, issuer, isOpen].filter((one) => one !== undefined).length > 1)
    throw new Error("Choose one of --token (or TENON_GATEWAY_TOKEN), --issuer and --no-auth.");
  if (token === undefined && issuer === undefined) {
    if (scope ?? resource) throw new Error("--scope and --resource go with --issuer or --token.");
    if (isOpen) return "none";
    if (isLoopback(host)) return undefined;
    throw new Error(
      `Listening on ${quote(host)} would let other machines call the gateway. Pass --token or --issuer, or --no-auth if everyone may.`,
    );
  }
  const { protect } = await import("../../auth/server/protect.js");
  if (issuer !== undefined) await (await import("../../auth/server/key-set.js")).loadJwtLibrary();
  return protect({
    ...(issuer === undefined ? { token } : { issuer }),
    resource,
    scopes: scope && namesIn(scope),
  });
}

/**
 * Answers `/health`. The status is 200 for as long as the gateway serves, since a failed upstream is
 * tried again only when a caller comes. The servers are named only to those who could call them.
 */
function answerHealth({ health }: Gateway, showsServers: boolean, response: ServerResponse): void {
  const status = [...health.values()].includes("failed") ? "degraded" : "ok";
  const body = JSON.stringify({
    status,
    servers: showsServers ? Object.fromEntries(health) : undefined,
  });
  response
    .writeHead(200, { "content-type": "application/json", "cache-control": "no-store" })
    .end(body);
}

/** Prints the URL, and serves until a signal comes. */
export async function serveHttpGateway(gateway: Gateway, line: GatewayLine): Promise<void> {
  const { values } = line;
  try {
    const auth = await authOf(line);
    const intercept = (request: IncomingMessage, response: ServerResponse): boolean => {
      gateway.recording?.watchHttp(request, response);
      const { method, url = "", headers } = request;
      if (method === "POST" || !/^\/healthz?(\?|$)/.test(url)) return false;
      const isLocal = isLoopback(headers.host?.replace(/:\d+$/, "") ?? "");
      answerHealth(gateway, typeof auth !== "object" && isLocal, response);
      return true;
    };
    const named = values.resource === undefined ? [] : new URL(values.resource).hostname;
    const options = {
      port: parsePort(values.port),
      host: values.host,
      auth,
      legacySse: true,
      allowedHosts: namesIn(values["allowed-host"]).concat(named),
      allowedOrigins: namesIn(values["allowed-origin"]),
    };
    await serveUntilInterrupted(
      () => listenOnHttp(gateway.server, options, intercept),
      "Point clients at that address. Serving until Ctrl+C.",
    );
  } finally {
    await gateway.close();
  }
}
