import { fetchHandler, RpcError } from "mcp-tenon";
import { describe, expect, test } from "vitest";
import { UpstreamList } from "../../src/host/upstream-list.js";
import { names, rawServer, serverWith, started, text } from "./support.js";

const UNCERTAIN = /^(?!.*(refused|nothing was done)).*may or may not have taken effect/;
const url = "http://localhost/mcp";

type Answer = { result: object } | { error: object } | number;

/** Calls a tool of a remote server whose answers, from the call's on, are these. */
async function outcomeOf(...answers: Answer[]): Promise<string> {
  const handler = fetchHandler(serverWith(["a"]).server);
  let called = false;
  const fetch = async (_url: unknown, init?: RequestInit) => {
    const { id, method } = JSON.parse(String(init?.body));
    called ||= method === "tools/call";
    if (!called) return handler(new Request(url, init));
    const answer = answers.length > 1 ? answers.shift()! : answers[0]!;
    if (typeof answer === "number") return new Response(null, { status: answer });
    return Response.json({ jsonrpc: "2.0", id, ...answer });
  };
  const host = await started({ servers: { s: { url, fetch } }, trusted: { s: true } });
  return text(await host.callTool("s__a"));
}

describe("a model is told that a call may have taken effect", () => {
  const task = { resultType: "task", taskId: "1", status: "working", pollIntervalMs: 1 };
  const round = { resultType: "input_required", requestState: "1" };
  const badArguments = { error: { code: -32602, message: "Invalid arguments for a: no." } };

  test.each([
    [-32603, "The result is too large."],
    [-31503, "The server is shutting down."],
    [-32602, 'Invalid answer to "name".'],
    [-32602, "Invalid structured content for tool a."],
    [-32601, "Method not found: elicitation/create"],
  ])("after the error %i %s", async (code, message) => {
    const said = await outcomeOf({ error: { code, message } });
    expect(said).toMatch(UNCERTAIN);
    expect(said).toContain(message);
  });

  test.each([401, 403, badArguments])("after a task or a round meets %j", async (answer) => {
    expect(await outcomeOf({ result: task }, answer)).toMatch(UNCERTAIN);
    expect(await outcomeOf({ result: round }, answer)).toMatch(UNCERTAIN);
  });

  test("after a later round meets 429, and after any 403", async () => {
    expect(await outcomeOf({ result: round }, 429)).toMatch(UNCERTAIN);
    expect(await outcomeOf(403)).toMatch(UNCERTAIN);
  });

  test("but not when its first request is turned away", async () => {
    expect(await outcomeOf(401)).toContain("nothing was done");
    expect(await outcomeOf(429)).toContain("nothing was done");
    expect(await outcomeOf(badArguments)).toMatch(/Invalid arguments for a: no\.$/);
  });
});

test("a server's error gives a model no credential", async () => {
  const { server } = serverWith(["a"]);
  server.use(({ method }, next) => {
    if (method === "tools/call") throw new RpcError(-32000, "Bad key s3cret-token");
    return next();
  });
  const handler = fetchHandler(server);
  const fetch = (_url: unknown, init?: RequestInit) => handler(new Request(url, init));
  const s = { url, fetch, headers: { "x-key": "s3cret-token" } };
  const host = await started({ servers: { s }, trusted: { s: true } });
  expect(text(await host.callTool("s__a"))).toMatch(/Bad key \[x-key\]$/);
});

test("a list stands in only under the credentials that fetched it", async () => {
  const { server } = serverWith(["private"]);
  server.resource("a://private", { name: "private" }, () => "");
  const handler = fetchHandler(server);
  let [token, status]: [string | undefined, number] = ["Bearer ann", 200];
  const fetch = async (_url: unknown, init?: RequestInit) =>
    status === 200 ? handler(new Request(url, init)) : new Response(null, { status });
  const auth = { authorization: async () => token, challenged: async () => false };
  const host = await started({ servers: { s: { url, fetch, auth } } });
  const seen = async () => [names(await host.tools()), (await host.resources()).length];
  expect(await seen()).toEqual([["s__private"], 1]);
  status = 429;
  expect(await seen()).toEqual([["s__private"], 1]);
  for ([token, status] of [
    ["Bearer bob", 429],
    [undefined, 401],
  ] as const) {
    expect(await seen()).toEqual([[], 0]);
  }
});

test("a server's error is kept only in part", async () => {
  const list = () => Promise.reject(new RpcError(-32603, "x".repeat(1_000_000)));
  const host = await started({ servers: { s: rawServer({ "tools/list": list }) } });
  await host.tools();
  expect(host.status()[0]!.error).toMatch(/^Its tools could not be listed: x{4000}…$/);
});

test("a flood of changes keeps few requests open, and ends with a fresh list", async () => {
  const open: ((items: number[]) => void)[] = [];
  const fetch = () => new Promise<number[]>((resolve) => open.push(resolve));
  const listing = new UpstreamList({ fetch, caller: async () => undefined }, 100_000);
  const lists: Promise<number[]>[] = [];
  for (let change = 0; change < 100; change++) {
    listing.changed();
    lists.push(listing.current());
    await new Promise(setImmediate);
  }
  expect(open).toHaveLength(4);
  open.splice(0).forEach((answer) => answer([1]));
  await lists[3];
  expect(open).toHaveLength(1);
  open[0]!([2]);
  expect(await lists.at(-1)).toEqual([2]);
});
