import type { Agent, IncomingMessage } from "node:http";
import type { HttpAdapter, HttpResponse } from "./client-adapter.js";

/** This is shorter than servers keep an idle connection, so a request seldom meets one closing. */
const IDLE_CONNECTION_MS = 4000;

function answerOf(response: IncomingMessage): HttpResponse {
  return {
    status: response.statusCode ?? 0,
    header: (name) => response.headers[name] as string | undefined,
    discard: () => void (response.complete ? response.resume() : response.destroy()),
    read: (onChunk) =>
      new Promise((resolve, reject) => {
        if (response.destroyed) return reject(response.errored);
        response.on("end", resolve).on("error", reject);
        response.on("data", (chunk: Buffer) => {
          try {
            onChunk(chunk);
          } catch (error) {
            reject(error);
            response.destroy();
          }
        });
      }),
  };
}

/** Makes an adapter over `node:http`, which takes a fraction of the CPU time of `fetch`. */
export function nodeAdapter(): HttpAdapter {
  const agents = new Map<string, Agent>();
  return {
    send: (url, { method, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const http =
          url.protocol === "https:"
            ? process.getBuiltinModule("node:https")
            : process.getBuiltinModule("node:http");
        let agent = agents.get(url.protocol);
        agent ??= new http.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
        agents.set(url.protocol, agent);
        const request = http.request(url, { method, headers, agent }, (response) =>
          resolve(answerOf(response)),
        );
        const abort = (): void => void request.destroy(new Error("The request was aborted."));
        signal.addEventListener("abort", abort);
        request.on("close", () => signal.removeEventListener("abort", abort));
        request.on("error", reject).end(body);
      }),
    close: () => agents.forEach((agent) => agent.destroy()),
  };
}
