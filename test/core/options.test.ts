import { fetchHandler, Server } from "mcp-tenon";
import { nodeHandler, serveHttp } from "mcp-tenon/node";
import { expect, test } from "vitest";

const INFO = { name: "test", version: "1" };

test.each([fetchHandler, nodeHandler, serveHttp])(
  "$name refuses a mistyped option",
  async (serve) => {
    await expect(async () => serve(new Server(INFO), { legacySSE: true })).rejects.toThrow(
      'no option "legacySSE". Did you mean "legacySse"?',
    );
  },
);

test("a store that was not awaited is refused", () => {
  expect(() => new Server({ ...INFO, store: Promise.resolve() })).toThrow(
    "await before redisStore",
  );
});
