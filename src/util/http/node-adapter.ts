import type { IncomingMessage } from "node:http";
import { abortable } from "../async.js";
import type { HttpAdapter, HttpResponse } from "./client-adapter.js";
import { decodedBody } from "./content-encoding.js";
import { NodeRequests } from "./node-requests.js";

function answerOf(response: IncomingMessage, signal: AbortSignal): HttpResponse {
  return {
    status: response.statusCode ?? 0,
    header: (name) => response.headers[name] as string | undefined,
    cookies: response.headers["set-cookie"],
    discard: () => void (response.complete ? response.resume() : response.destroy()),
    read: (onChunk) =>
      new Promise((resolve, reject) => {
        if (response.destroyed) return reject(response.errored);
        const body = decodedBody(response);
        const fail = (error: unknown): void => {
          reject(error);
          body.destroy();
        };
        body.on("end", resolve).on("error", reject);
        body.on("data", (chunk: Buffer) => {
          try {
            const pause = onChunk(chunk);
            if (!pause) return;
            body.pause();
            abortable(pause, signal).then(() => body.resume(), fail);
          } catch (error) {
            fail(error);
          }
        });
      }),
  };
}

/**
 * Makes an adapter over `node:http`, which takes a fraction of the CPU time of `fetch`. Unlike
 * Node's `fetch`, it goes through the proxy that the environment names.
 */
export function nodeAdapter(): HttpAdapter {
  const requests = new NodeRequests();
  return {
    send: (url, { method, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const request = requests.start(url, method, headers);
        const abort = (): void => {
          const error = new Error("The request was aborted.");
          request.destroy(error);
          // A request that still waits for its tunnel would report that only once it has one.
          reject(error);
        };
        signal.addEventListener("abort", abort);
        request.on("close", () => signal.removeEventListener("abort", abort));
        request.on("response", (response) => resolve(answerOf(response, signal)));
        request.on("error", reject).end(body);
      }),
    close: () => requests.close(),
  };
}
