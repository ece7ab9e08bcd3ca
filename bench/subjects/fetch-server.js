// Serves a peer's fetch handler on Node. Every peer is as fast or faster on srvx than on
// @hono/node-server 2, and far slower on its version 1 or on @remix-run/node-fetch-server.
import { FastResponse, toNodeHandler } from "srvx/node";
import { listen, realistic } from "./workload.js";

// The libraries make their own responses, so the lighter class has to be the global one.
globalThis.Response = FastResponse;

/** Resolves with the caller or with a refusal, for a library that has no such gate of its own. */
async function checkKey(request) {
  const key = realistic.bearerToken(request.headers.get("authorization"));
  return (await realistic.findCaller(key)) ?? new Response(null, { status: 401 });
}

/** `handle` gets the request and, in the realistic rows, the caller that `gate` has found. */
export function serveFetch(handle, gate = checkKey) {
  async function handleWithKey(request) {
    const caller = await gate(request);
    return caller instanceof Response ? caller : handle(request, caller);
  }
  listen(toNodeHandler(realistic ? handleWithKey : (request) => handle(request)));
}
