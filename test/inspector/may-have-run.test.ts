import { RpcError } from "mcp-tenon";
import { expect, test } from "vitest";
import { mayHaveRun } from "../../src/inspector/may-have-run.js";

test("a rate limit says that the call did not run, and another limit does not", () => {
  expect(mayHaveRun(new RpcError(-31429, "Too many.", { retryAfterMs: 1000 }))).toBe(false);
  expect(mayHaveRun(new RpcError(-31429, "Too much."))).toBe(true);
});
