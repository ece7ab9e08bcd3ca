// The tap for a URL is a reverse proxy on loopback. It forwards every path to the target's origin,
// but records bodies only for the MCP endpoint and for the paths that the endpoint sends the client
// on to, by a redirect or by an HTTP+SSE `endpoint` event.
import * as http from "node:http";
import * as https from "node:https";
import type { Side } from "../../transcript/format.js";
import { headerMap, type ConnectionRecorder, type Recorder } from "../../transcript/recorder.js";
import { isCrossSite, listenOnLoopback, type Loopback } from "../loopback.js";
import { eventStream, wholeBody } from "./listen.js";

/** The hop-by-hop headers, and `accept-encoding`, because a compressed body cannot be recorded. */
const NOT_PASSED = /^(host|connection|keep-alive|transfer-encoding|upgrade|accept-encoding)$/;

/** How many further endpoint paths are remembered. */
const MOST_ENDPOINTS = 1000;

/** One request on its way through the proxy. */
interface Passage {
  url: URL;
  headers: http.OutgoingHttpHeaders;
  exchange: number;
  tape: ConnectionRecorder;
  /** Called with another URL at which the conversation continues. */
  onEndpoint(url: string): void;
}

function passed(headers: http.IncomingHttpHeaders): http.OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED.test(name)));
}

function pathOf({ pathname }: URL): string {
  return pathname.replace(/\/$/, "");
}

function forward(request: http.IncomingMessage, response: http.ServerResponse, via: Passage): void {
  const { url, headers, exchange, tape } = via;
  const { method = "GET" } = request;
  let ended = false;
  let connected = false;
  const end = (from: Side, error?: string): void => {
    if (!ended) tape({ kind: "end", from, exchange, error });
    ended = true;
  };
  const fail = (error: NodeJS.ErrnoException): void => {
    const reason = error.message || String(error.code);
    end("server", reason);
    if (response.headersSent) return void response.destroy();
    response.writeHead(502, { "content-type": "text/plain" });
    const problem = connected
      ? `lost its connection to ${url.origin}, so the request may or may not have taken effect`
      : `could not reach ${url.origin}`;
    response.end(`tenon tap ${problem}: ${reason}\n`);
  };

  const upstream = (url.protocol === "https:" ? https : http).request(url, { method, headers });
  upstream.once("socket", (socket) => {
    if (socket.connecting) socket.once("connect", () => (connected = true));
    else connected = true;
  });
  tape({ kind: "request", exchange, method, url: url.href, headers: headerMap(headers) });
  const body = wholeBody(tape, "client", exchange);
  request.on("data", body.push).once("end", body.end).once("close", body.drop).pipe(upstream);

  upstream.on("error", fail).once("response", (answer) => {
    const { statusCode: status = 0, headers } = answer;
    if (status < 100) return fail(new Error(`the status ${status} is not HTTP`));
    tape({ kind: "response", exchange, status, headers: headerMap(headers) });
    const moved =
      headers.location === undefined ? undefined : URL.parse(headers.location, url.href);
    if (moved?.origin === url.origin) {
      // The server builds this URL from the Host that we sent, so the client would bypass the tap.
      headers.location = `http://${request.headers.host}${moved.pathname}${moved.search}`;
      if (status === 307 || status === 308) via.onEndpoint(moved.href);
    }
    response.writeHead(status, passed(headers)).flushHeaders();
    const listener = headers["content-type"]?.includes("text/event-stream")
      ? eventStream(tape, exchange, via.onEndpoint)
      : wholeBody(tape, "server", exchange);
    answer.on("data", listener.push).on("error", fail).once("close", listener.drop);
    answer.once("end", () => {
      listener.end();
      end("server");
    });
    answer.pipe(response);
  });
  // A stateless client cancels by closing the connection, so the server must see it close too.
  response.once("close", () => {
    if (response.writableFinished) return;
    end("client");
    upstream.destroy();
  });
}

/**
 * Starts the proxy, which reaches no origin but the target's. `createRecorder` is called only once
 * the proxy listens, so a tap that cannot start leaves an earlier transcript alone.
 */
export async function tapHttp(
  target: { url: string; headers?: Record<string, string> },
  record: () => Recorder,
  port = 0,
): Promise<Loopback> {
  const endpoint = URL.parse(target.url);
  if (!endpoint || !/^https?:$/.test(endpoint.protocol)) {
    throw new Error("--url takes a whole address that begins with http:// or https://.");
  }
  const added = headerMap(target.headers ?? {});
  // A header that cannot be sent is refused now, rather than at the first request.
  for (const [name, value] of Object.entries(added)) {
    http.validateHeaderName(name);
    http.validateHeaderValue(name, value);
  }
  const addsCredentials = Object.keys(added).length > 0 || endpoint.search || endpoint.username;
  const recorded = new Set<string>();
  const onEndpoint = (url: string): void => {
    if (url.length > http.maxHeaderSize) return;
    recorded.add(pathOf(URL.parse(url, endpoint.href) ?? endpoint));
    const [oldest = ""] = recorded;
    if (recorded.size > MOST_ENDPOINTS) recorded.delete(oldest);
  };

  let recorder: Recorder;
  let tape: ConnectionRecorder;
  const proxy = await listenOnLoopback(port, (request, response) => {
    if (addsCredentials && isCrossSite(request)) {
      response.writeHead(403, { "content-type": "text/plain" });
      return void response.end("tenon tap lends its credentials to no web page.\n");
    }
    const asked = URL.parse(request.url ?? "/", endpoint.href) ?? endpoint;
    const url = new URL(endpoint);
    url.pathname = asked.pathname;
    if (asked.search || pathOf(asked) !== pathOf(endpoint)) url.search = asked.search;
    // Other paths, such as those of OAuth, carry secrets in forms that the redactor does not know.
    const noteOnly: ConnectionRecorder = (happening) => {
      if (happening.kind !== "response") return;
      const text = `${request.method} ${url.pathname} is not the endpoint, and got HTTP ${happening.status}.`;
      tape({ kind: "note", text });
    };
    const isEndpoint = pathOf(url) === pathOf(endpoint) || recorded.has(pathOf(url));
    forward(request, response, {
      url,
      headers: { ...passed(request.headers), ...added },
      exchange: recorder.nextExchange(),
      tape: isEndpoint ? tape : noteOnly,
      onEndpoint: isEndpoint ? onEndpoint : () => {},
    });
  });
  try {
    recorder = record();
    tape = recorder.open("http", endpoint.href);
  } catch (error) {
    await proxy.close();
    throw error;
  }
  return { ...proxy, url: proxy.url + endpoint.pathname };
}
