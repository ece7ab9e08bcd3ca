// The checks of the options that the entry points take. Each says where a misplaced option belongs.
import { isObject } from "./json/values.js";
import {
  CLIENT_OPTIONS,
  ENDPOINT_OPTIONS,
  HANDLER_OPTIONS,
  HTTP_TARGET,
  REQUEST_OPTIONS,
  SERVER_OPTIONS,
  STDIO_TARGET,
} from "./option-names.js";
import { validateOptionNames } from "./options.js";

const IN_TARGET = { "in the target, beside its url or command": [...HTTP_TARGET, ...STDIO_TARGET] };
const IN_CLIENT = { "in the options of the client": CLIENT_OPTIONS };
const IN_SERVER = { "in new Server({ ... })": SERVER_OPTIONS };

/** Refuses a client's option that is not known. */
export function validateClientOptions(options: object): void {
  validateOptionNames("A client", options, CLIENT_OPTIONS, {
    ...IN_TARGET,
    "in the options of a request": REQUEST_OPTIONS,
  });
}

/** Gives a request's options back, unless one of them is not known or cannot be used. */
export function validateRequestOptions<T extends { meta?: object; timeoutMs?: number } | undefined>(
  options: T,
): T {
  if (options === undefined) return options;
  validateOptionNames("A request", options, REQUEST_OPTIONS, { ...IN_TARGET, ...IN_CLIENT });
  if (Symbol.iterator in Object(options.meta)) throw new TypeError("meta takes a plain object.");
  if (options.timeoutMs === undefined || options.timeoutMs > 0) return options;
  throw new RangeError("timeoutMs must be a number above zero.");
}

/** Refuses what a target with a URL does not have. */
export function validateHttpTarget(target: object): void {
  validateOptionNames("A target with a url", target, HTTP_TARGET, IN_CLIENT);
}

/** Refuses what a target with a command does not have. */
export function validateStdioTarget(target: { env?: object }): void {
  validateOptionNames("A target with a command", target, STDIO_TARGET, IN_CLIENT);
  if (Symbol.iterator in Object(target.env)) throw new TypeError("env takes a plain object.");
}

/** Refuses what `serveStdio` does not know. */
export function validateStdioOptions(options: object): void {
  validateOptionNames("serveStdio", options, ["onClose", "onTraffic"], {
    "in the options of new Server": SERVER_OPTIONS,
    "in the options of serveHttp": ENDPOINT_OPTIONS,
  });
}

/** Refuses what `serveHttp` does not know. */
export function validateListeningOptions(
  server: object,
  options: { port?: number; path?: string },
): void {
  validateServer("serveHttp", server);
  validateOptionNames("serveHttp", options, ENDPOINT_OPTIONS, IN_SERVER);
  const { port = 0, path = "/" } = options;
  // Node would take any other text for the path of a socket file.
  if (!/^\d+$/.test(`${port}`))
    throw new TypeError(`The port must be a whole number, unlike "${port}".`);
  if (!/^\/[^?#]*$/.test(path))
    throw new TypeError(`The path must begin with "/" and have no "?" or "#", unlike "${path}".`);
}

/** Refuses what an HTTP handler does not know. It neither listens nor routes. */
export function validateHandlerOptions(owner: string, server: object, options: object): void {
  validateServer(owner, server);
  validateOptionNames(owner, options, HANDLER_OPTIONS, {
    "to serveHttp, or to the call that makes your own HTTP server listen": ["port", "host"],
    "to serveHttp: a handler serves whichever path it is mounted on": ["path"],
    ...IN_SERVER,
  });
}

function validateServer(owner: string, server: unknown): void {
  if (!isObject(server) || typeof server.bind !== "function")
    throw new TypeError(`${owner} takes a Server first, and then its options.`);
}
