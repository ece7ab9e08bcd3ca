// All that the HTTP client needs from a runtime. There is an adapter for `fetch`, and one for
// `node:http`.
import { abortable } from "../async.js";
import { VERSION } from "../version.js";

/** Many firewalls refuse a request that does not say what sent it. */
export const USER_AGENT = `mcp-tenon/${VERSION}`;

/** One HTTP request. */
export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  /** The headers, by lower-case name. */
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** A response whose headers have arrived. */
export interface HttpResponse {
  status: number;
  /** `name` is in lower case. */
  header(name: string): string | undefined;
  /** The `Set-Cookie` headers, unless the runtime keeps them to itself, as a browser does. */
  cookies: readonly string[] | undefined;
  /**
   * Delivers the body, without any compression. If `onChunk` gives a promise, no more is read until
   * that resolves. Rejects if the connection breaks, or if `onChunk` throws.
   */
  read(onChunk: (bytes: Uint8Array) => Promise<void> | void): Promise<void>;
  /** Lets go of a body that is not wanted. */
  discard(): void;
}

/** Makes HTTP requests, and follows no redirect. */
export interface HttpAdapter {
  send(url: URL, request: HttpRequest): Promise<HttpResponse>;
  close?(): void;
}

/** As much of `fetch` as the client uses. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** Makes an adapter over `fetch`. */
export function fetchAdapter(fetch: Fetch): HttpAdapter {
  // A browser names itself, and for any other name it would need the server's leave under CORS.
  const isBrowser = globalThis.navigator?.userAgent?.startsWith("Mozilla/");
  const own = isBrowser ? undefined : { "user-agent": USER_AGENT };
  return {
    async send(url, request) {
      const { status, headers, body } = await fetch(url.href, {
        ...request,
        headers: { ...own, ...request.headers },
        redirect: "manual",
      });
      const reader = body?.getReader();
      const discard = (): void => void reader?.cancel().catch(() => {});
      return {
        status,
        header: (name) => headers.get(name) ?? undefined,
        cookies: headers.getSetCookie?.(),
        discard,
        async read(onChunk) {
          // A `fetch` of the user's own may not tie the body to the signal.
          request.signal.addEventListener("abort", discard);
          try {
            for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
              const pause = onChunk(part.value);
              if (pause) await abortable(pause, request.signal);
            }
          } finally {
            request.signal.removeEventListener("abort", discard);
            discard();
          }
        },
      };
    },
  };
}
