import { ClientError } from "mcp-tenon";
import { afterEach, expect, test, vi } from "vitest";
import { PeerError } from "../../src/jsonrpc/errors.js";
import { isRetryable } from "../../src/session/client/errors.js";
import { BoundedMap } from "../../src/util/bounded-map.js";
import { Backoff, retry } from "../../src/util/retry.js";

afterEach(() => void vi.restoreAllMocks());

test("what may pass by itself is retryable, and nothing else", () => {
  const statuses = [400, 401, 404, 409, 429, 500, 501, 502, 503, 504];
  expect(statuses.filter((status) => isRetryable(new ClientError("http", "", { status })))).toEqual(
    [429, 500, 501, 502, 503, 504],
  );
  const kinds = ["timeout", "closed", "network", "session", "unsupported", "invalid", "cancelled"];
  expect(kinds.filter((kind) => isRetryable(new ClientError(kind, "")))).toEqual(["network"]);
  const codes = [-32603, -32602, -31403, -31429, -31503];
  expect(codes.filter((code) => isRetryable(new PeerError(code, "")))).toEqual([-31429, -31503]);
  expect(isRetryable(new Error("network"))).toBe(false);
});

test("pauses double up to their bound, and start afresh after a reset", () => {
  vi.spyOn(Math, "random").mockReturnValue(0.5);
  const pauses = (backoff, length) => Array.from({ length }, () => backoff.nextMs());
  const bounded = new Backoff(500);
  expect(pauses(bounded, 5)).toEqual([100, 200, 400, 500, 500]);
  bounded.reset();
  expect(bounded.nextMs()).toBe(100);
  expect(pauses(new Backoff(), 2000).at(-1)).toBe(10_000);
});

test("retry ends with a success, with an error that is final, or with its signal", async () => {
  const failing = (...errors) =>
    vi.fn(async () => (errors.length ? Promise.reject(errors.shift()) : "done"));
  const options = { longestPauseMs: 1, when: (error) => error === "busy" };
  expect(await retry(failing("busy", "busy"), options)).toBe("done");
  await expect(retry(failing("busy", "broken"), options)).rejects.toBe("broken");
  await expect(retry(failing("busy"), { ...options, patienceMs: -1 })).rejects.toBe("busy");
  const signal = AbortSignal.abort("stopped");
  await expect(retry(failing("busy"), { ...options, signal })).rejects.toBe("stopped");
});

test("a bounded map forgets its oldest entries, and never the one just set", () => {
  const map = new BoundedMap(8);
  for (const key of "abcd") map.set(key, key, 2);
  map.set("a", "newer", 2);
  expect([...map.keys()]).toEqual(["b", "c", "d", "a"]);
  map.set("e", "e", 1);
  expect([...map.keys()]).toEqual(["d", "a", "e"]);
  map.set("large", "large", 8);
  map.set("too large", "too large", 9);
  expect([...map.keys()]).toEqual(["large"]);
});
