// A clock that moves only when a test moves it, and transports that need no other time to pass.
import { PassThrough } from "node:stream";
import { setImmediate as turn } from "node:timers/promises";
import { fetchHandler, type Server } from "mcp-tenon";
import { expect, onTestFinished, vi } from "vitest";
import { mailbox, statelessMeta } from "../core/support.js";
import { initialize, POST_HEADERS, rpc } from "../http/wire.js";

export const ENDPOINT = "http://localhost/mcp";

export function stopClock(): void {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
  });
  onTestFinished(() => void vi.useRealTimers());
}

/** Moves the clock, and lets all that it has set off run. */
export async function advance(ms: number): Promise<void> {
  await turn();
  await vi.advanceTimersByTimeAsync(ms);
  await turn();
}

/** Fails unless `hasActed` is false 1 ms before `ms` have passed, and true once they have. */
export async function expectActsAfter(ms: number, hasActed: () => unknown): Promise<void> {
  await advance(ms - 1);
  expect(Boolean(await hasActed()), "1 ms before the limit").toBe(false);
  await advance(1);
  expect(Boolean(await hasActed()), "at the limit").toBe(true);
}

/** Shows how a promise has come out so far. */
export function outcomeOf<T>(promise: Promise<T>) {
  const outcome: { isSettled: boolean; value?: T; error?: Error } = { isSettled: false };
  promise.then(
    (value) => Object.assign(outcome, { isSettled: true, value }),
    (error) => Object.assign(outcome, { isSettled: true, error }),
  );
  return outcome;
}

/** Waits for what needs only timers of 0 ms, as a handler's question does. The clock stays put. */
export async function atOnce<T>(promise: Promise<T>): Promise<T> {
  const outcome = outcomeOf(promise);
  while (!outcome.isSettled) await advance(0);
  return promise;
}

/** Reads an event stream up to the first field of this name, and leaves it open. */
export async function firstField({ body }: Response, name: string): Promise<string> {
  for await (const text of body!
    .pipeThrough(new TextDecoderStream())
    .values({ preventCancel: true })) {
    const [, value] = new RegExp(`^${name}: ?(.+)$`, "m").exec(text) ?? [];
    if (value) return value;
  }
  throw new Error(`The stream has no field ${name}.`);
}

/** Serves HTTP without a socket. */
export function endpointOf(server: Server, options = {}) {
  const handler = fetchHandler(server, options);
  const send: typeof fetch = (url, init) => handler(new Request(url, init));
  const post = (message: object, headers = {}, url = ENDPOINT) =>
    send(url, {
      method: "POST",
      headers: { ...POST_HEADERS, ...headers },
      body: JSON.stringify(message),
    });
  /** Gives the headers of a new session. */
  async function openSession() {
    const { headers } = await post(initialize("2025-11-25"));
    const session = { "mcp-session-id": headers.get("mcp-session-id")! };
    await post({ jsonrpc: "2.0", method: "notifications/initialized" }, session);
    return session;
  }
  return { fetch: send, post, openSession, close: handler.close };
}

/** Runs `serveStdio` on streams of the test's own. Nobody reads its output until `read`. */
export async function stdioOf(server: Server) {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const exit = vi.fn();
  const ignore = () => {};
  const own = { stdin, stdout, stderr, exit, once: ignore, prependListener: ignore, exitCode: 0 };
  // A process serves stdio only once, so each test loads the module anew.
  vi.resetModules();
  const { serveStdio } = await import("../../src/transports/stdio/server.js");
  vi.stubGlobal(
    "process",
    Object.create(process, Object.getOwnPropertyDescriptors(own)) as typeof process,
  );
  onTestFinished(() => void vi.unstubAllGlobals());
  await serveStdio(server);
  const answers = mailbox();
  return {
    stdin,
    stdout,
    exit,
    answers: answers.unread,
    read: () => stdout.on("data", (line) => line.length > 0 && answers.put(JSON.parse(line))),
    call: (name: string, id = 1) =>
      stdin.write(`${JSON.stringify(rpc(id, "tools/call", { name, _meta: statelessMeta() }))}\n`),
  };
}
