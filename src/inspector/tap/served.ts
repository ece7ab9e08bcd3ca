// Records an HTTP exchange that this process serves itself. A `data` listener would set the body
// flowing before the endpoint is ready for it, and a response has no event for what is written. So
// the methods that the bytes pass through are wrapped, on this one request and response.
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { headerMap, type ConnectionRecorder } from "../../transcript/recorder.js";
import {
  bodyRecorder,
  exchangeEndRecorder,
  responseRecorder,
  type BodyRecorder,
} from "./stream-recorders.js";

/** How one served exchange is recorded. */
interface ServedExchange {
  url: string;
  exchange: number;
  record: ConnectionRecorder;
  /** Is called with the id of a session or an HTTP+SSE connection that the response opens. */
  onSession(id: string): void;
}

/** Shows a listener the arguments of each call of a method, once that call has returned. */
function afterEachCall<Name extends string>(
  target: Record<NoInfer<Name>, (...args: never[]) => unknown>,
  name: Name,
  listener: (...args: unknown[]) => void,
): void {
  const method = target[name];
  target[name] = (...args) => {
    const result = method.apply(target, args);
    listener(...args);
    return result;
  };
}

/** Records a request and its response, and changes nothing in how they are read and written. */
export function recordServed(
  request: IncomingMessage,
  response: ServerResponse,
  { url, exchange, record, onSession }: ServedExchange,
): void {
  const { method = "GET" } = request;
  record({ kind: "request", exchange, method, url, headers: headerMap(request.headers) });
  const end = exchangeEndRecorder(record, exchange);
  let body: BodyRecorder | undefined = bodyRecorder(record, "client", exchange);
  let answer: BodyRecorder | undefined;
  // Node emits the end of a body in a later tick, so it is recorded before it is served.
  afterEachCall(request, "push", (chunk) => (chunk ? body?.push(chunk as Buffer) : body?.end()));

  const onEndpoint = (endpoint: string): void => {
    const id = URL.parse(endpoint, url)?.searchParams.get("sessionId");
    if (id) onSession(id);
  };
  afterEachCall(response, "writeHead", (_, given) => {
    const headers = headerMap({ ...response.getHeaders(), ...(given as OutgoingHttpHeaders) });
    record({ kind: "response", exchange, status: response.statusCode, headers });
    if (headers["mcp-session-id"]) onSession(headers["mcp-session-id"]);
    answer = responseRecorder(record, exchange, headers["content-type"], onEndpoint);
  });
  const onWritten = (chunk: unknown): void => {
    if (typeof chunk === "string") answer?.push(Buffer.from(chunk));
    else if (chunk instanceof Uint8Array) answer?.push(chunk);
  };
  // Node throws away the rest of a body that has been refused, and a part would look malformed.
  const finish = (from: "client" | "server"): void => {
    body?.drop();
    answer?.drop();
    body = answer = undefined;
    end(from);
  };
  afterEachCall(response, "write", onWritten);
  afterEachCall(response, "end", (chunk) => {
    onWritten(chunk);
    answer?.end();
    finish("server");
  });
  afterEachCall(response, "destroy", () => finish("server"));
  response.once("close", () => finish("client"));
}
