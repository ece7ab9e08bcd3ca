import { describe, expect, test, vi } from "vitest";
import { mcpHeaders, validateMcpHeaders } from "../../src/transports/http/mcp-headers.js";
import { initialize, openSession, post, rpc, send, STATELESS, requestMeta } from "./wire.js";
import { start } from "./test-server.js";

const ID = "1234567890123456789";
const mount = "Express behind express.json()";
const withNumber = (message, digits) => JSON.stringify(message).replace('"NUMBER"', digits);
const call = (_meta?) =>
  rpc(7, "tools/call", { name: "delete", arguments: { rows: [{ id: "NUMBER" }] }, _meta });
const HEADERS = {
  "mcp-protocol-version": STATELESS,
  "mcp-method": "tools/call",
  "mcp-name": "delete",
};
const REFUSAL = /"params\.arguments\.rows\.0\.id".*may have changed.*before express\.json\(\)/;

describe("behind express.json()", () => {
  async function startDeleting(http = {}) {
    const { url, server } = await start({ mount, http });
    const handler = vi.fn(() => "Deleted.");
    server.tool("delete", {}, handler);
    return { url, handler };
  }

  test.each([ID, `-${ID}`, "9007199254740993", "1e400"])(
    "%s is refused by name",
    async (digits) => {
      const { url, handler } = await startDeleting();
      const answers = [
        await post(url, withNumber(call(requestMeta()), digits), HEADERS),
        await (await openSession(url)).post(withNumber(call(), digits)),
      ];
      for (const answer of answers)
        expect([answer.status, await answer.json()]).toMatchObject([
          400,
          { id: 7, error: { message: expect.stringMatching(REFUSAL) } },
        ]);
      expect(handler).not.toHaveBeenCalled();
    },
  );

  test("the largest safe integer is served", async () => {
    const { url, handler } = await startDeleting();
    await post(url, withNumber(call(requestMeta()), "9007199254740991"), HEADERS);
    expect(handler.mock.calls).toMatchObject([[{ rows: [{ id: 9007199254740991 }] }, {}]]);
  });

  test("so is one in HTTP+SSE refused", async () => {
    const { url, handler } = await startDeleting({ legacySse: true });
    const endpoint = new URL((await (await send(url, "GET")).event()).data, url);
    await post(endpoint, initialize("2024-11-05"));
    expect((await (await post(endpoint, withNumber(call(), ID))).json()).error.message).toMatch(
      REFUSAL,
    );
    expect(handler).not.toHaveBeenCalled();
  });

  test("an answer with such a number fails its question", async () => {
    const session = await openSession((await start({ mount })).url);
    const stream = await session.call(1, "greet");
    const result = { action: "accept", content: { name: "Ada", id: "NUMBER" } };
    await session.post(withNumber({ jsonrpc: "2.0", id: (await stream.message()).id, result }, ID));
    expect(JSON.stringify(await stream.messages())).toMatch(
      /result\.content\.id.*may have changed/,
    );
  });
});

describe("an Mcp-Param header", () => {
  const marked = [{ header: "Mcp-Param-Id", path: ["id"] }];
  const verify = (id, text) => () => {
    const headers = { "mcp-method": "ping", "mcp-param-id": text };
    validateMcpHeaders({ header: (name) => headers[name] }, "ping", { arguments: { id } }, marked);
  };

  test("carries every digit of a bigint", () => {
    const headers = mcpHeaders("ping", { arguments: { id: BigInt(ID) } }, marked);
    expect(headers["mcp-param-id"]).toBe(ID);
    for (const text of [ID, `${ID}.0`]) expect(verify(BigInt(ID), text)).not.toThrow();
  });

  test.each([
    [BigInt(ID), undefined],
    [BigInt(ID), "1234567890123456788"],
    [2 ** 53, "9007199254740993"],
  ])("does not take %s for %s", (id, text) => {
    expect(verify(id, text)).toThrow("Header mismatch");
  });
});
