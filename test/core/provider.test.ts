import { RpcError } from "mcp-tenon";
import { describe, expect, test } from "vitest";
import { clientOf, ERAS, form, newServer, STATELESS, textOf } from "./support.js";
import { upstreamProvider } from "./upstream-provider.js";

async function relayed(callerRevision, upstreamRevision) {
  const effects = [];
  const asked = [];
  const upstream = newServer({ name: "upstream" });
  upstream.tool("refund", {}, async (_, { once, elicit }) => {
    await once("reserve", () => effects.push("reserved"));
    const reason = await elicit("reason", form("Why?"));
    const amount = await elicit("amount", form("How much?"));
    effects.push("paid");
    return `${reason.content.value}, ${amount.content.value}`;
  });
  upstream.tool("refuse", {}, () => {
    throw new RpcError(4711, "The till is closed.", { opens: 9 });
  });
  upstream.tool("count", {}, () => [1, 2]);
  const relay = newServer({ name: "relay" });
  relay.state.provider = await upstreamProvider(upstream, upstreamRevision);
  const client = await clientOf(relay, callerRevision, {
    elicit: ({ message }) => ({ action: "accept", content: { value: `#${asked.push(message)}` } }),
  });
  return { relay, client, effects, asked };
}

describe.each(ERAS.flatMap((caller) => ERAS.map((upstream) => [caller, upstream])))(
  "a caller of %s, and an upstream provider of %s",
  (caller, upstream) => {
    test("each question is asked once, and each effect runs once", async () => {
      const { client, effects, asked } = await relayed(caller, upstream);
      expect(textOf(await client.callTool("refund"))).toBe("#1, #2");
      expect(asked).toEqual(["Why?", "How much?"]);
      expect(effects).toEqual(["reserved", "paid"]);
    });

    test("an error passes as it is", async () => {
      const { client } = await relayed(caller, upstream);
      await expect(client.callTool("refuse")).rejects.toMatchObject({
        code: 4711,
        message: "The till is closed.",
        data: { opens: 9 },
      });
    });

    test("middleware wraps the provider", async () => {
      const { relay, client } = await relayed(caller, upstream);
      relay.use(async (_, next) => {
        const result = await next();
        return { ...result, tools: result.tools.slice(1) };
      });
      expect((await client.listTools()).map(({ name }) => name)).toEqual(["refuse", "count"]);
    });
  },
);

test("the pipeline converts a provider's result to the caller's revision", async () => {
  const [older, newer] = await Promise.all(ERAS.map((caller) => relayed(caller, STATELESS)));
  expect((await newer.client.callTool("count")).structuredContent).toEqual([1, 2]);
  expect(await older.client.callTool("count")).toEqual({
    content: [{ type: "text", text: "[1,2]" }],
  });
});
