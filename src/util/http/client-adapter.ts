// All that the HTTP client needs from a runtime. There is an adapter for `fetch`, and one for
// `node:http`.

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
  /** Delivers the body. Rejects if the connection breaks, or if `onChunk` throws. */
  read(onChunk: (bytes: Uint8Array) => void): Promise<void>;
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
  return {
    async send(url, request) {
      const { status, headers, body } = await fetch(url.href, { ...request, redirect: "manual" });
      const reader = body?.getReader();
      const discard = (): void => void reader?.cancel().catch(() => {});
      return {
        status,
        header: (name) => headers.get(name) ?? undefined,
        discard,
        async read(onChunk) {
          // A `fetch` of the user's own may not tie the body to the signal.
          request.signal.addEventListener("abort", discard);
          try {
            for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
              onChunk(part.value);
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
