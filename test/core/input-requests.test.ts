import { describe, expect, test } from "vitest";
import { z } from "zod";
import { clientOf, ERAS, form, newServer, STATELESS, textOf, wireTo } from "./support.js";

const accept = (value) => ({ action: "accept", content: { value } });
const reply = { role: "assistant", model: "m", content: { type: "text", text: "Hi" } };

describe.each(ERAS)("under %s", (revision) => {
  async function call(handler, options, toolOptions = {}, serverOptions = {}) {
    const server = newServer(serverOptions);
    server.tool("ask", toolOptions, (_, context) => handler(context));
    const progress = [];
    const client = await clientOf(server, revision, options);
    const result = await client.callTool(
      "ask",
      {},
      { onProgress: (p) => progress.push(p.progress) },
    );
    return { ...result, progress };
  }

  test("two questions replay the handler, run each step once, and keep progress rising", async () => {
    let [runs, steps] = [0, 0];
    const result = await call(
      async ({ elicit, once, progress }) => {
        runs++;
        progress(1);
        const step = await once("step", () => ++steps);
        const first = await elicit("first", form("a"));
        progress(2);
        const second = await elicit("second", form("b"));
        return `${step} ${first.content.value} ${second.content.value}`;
      },
      { elicit: ({ message }) => accept(message.toUpperCase()) },
    );
    expect([textOf(result), runs, steps, result.progress]).toEqual(["1 A B", 3, 1, [1, 2]]);
  });

  test("questions under Promise.all share a round", async () => {
    let runs = 0;
    const result = await call(
      ({ elicit, sample, roots }) => {
        runs++;
        return Promise.all([
          elicit("a", form("a")),
          sample("b", { messages: [], maxTokens: 1 }),
          roots("c"),
        ]).then((answers) => ({ answers }));
      },
      { elicit: () => accept("x"), sample: () => reply, roots: () => [{ uri: "file:///w" }] },
    );
    expect(result.structuredContent.answers).toEqual([accept("x"), reply, [{ uri: "file:///w" }]]);
    expect(runs).toBe(2);
  });

  test("a catch cannot swallow an open question, even in a loop", async () => {
    const options = { elicit: () => accept("real") };
    const once = ({ elicit }) =>
      elicit("a", form("a")).then(
        (a) => a.content.value,
        () => "swallowed",
      );
    expect(textOf(await call(once, options))).toBe("real");
    const forever = async (context) => {
      for (;;) if ((await once(context)) === "real") return "real";
    };
    expect(textOf(await call(forever, options))).toBe("real");
  });

  test("a question whose words have changed is asked again", async () => {
    const prices = [10, 12, 12];
    const asked = [];
    const elicit = ({ message }) => (asked.push(message), accept("yes"));
    await call(({ elicit }) => elicit("pay", form(`Pay ${prices.shift()}?`)), { elicit });
    expect(asked).toEqual(["Pay 10?", "Pay 12?"]);
  });

  test("a form can be a zod schema", async () => {
    const requestedSchema = z.object({ value: z.string().transform((text) => text.length) });
    const elicit = ({ requestedSchema }) => accept(requestedSchema.properties.value.type);
    const result = await call(({ elicit }) => elicit("a", { message: "?", requestedSchema }), {
      elicit,
    });
    expect(result.structuredContent).toEqual(accept("string".length));
  });

  test("a loop around one key ends, and the operator is told why", async () => {
    const errors = [];
    const spin = async ({ elicit }) => {
      for (;;) await elicit("again", form("?"));
    };
    await call(spin, { elicit: () => accept("") }, {}, { onError: (error) => errors.push(error) });
    expect(errors[0].message).toMatch(/"again" is asked in a loop/);
  });

  test("a root that is no file URI is not sent", async () => {
    const options = { roots: () => [{ uri: "/work" }], onWarning() {} };
    const outcome = call(({ roots }) => roots("r"), options).then(textOf, (error) => error.message);
    expect(await outcome).toMatch(/file:\/\/ URI|could not answer/);
  });

  test("rounds are capped", async () => {
    let n = 0;
    const endless = ({ elicit }) => elicit("a", form(`${n++}`));
    const calling = call(endless, { elicit: () => accept("") }, {}, { limits: { rounds: 3 } });
    await expect(calling).rejects.toThrow(/limits\.rounds/);
  });

  test("an answer that breaks the form never reaches the handler", async () => {
    const calling = call(({ elicit }) => elicit("a", form("a")), { elicit: () => accept(7) });
    expect(await calling.then(textOf, (error) => error.message)).toMatch(
      /"value" must be of type string/,
    );
  });

  test("URLs and sampling tools are only sent to a client that declares them", async () => {
    const tools = [{ name: "t", inputSchema: { type: "object" } }];
    const questions = [
      ({ elicit }) => elicit("u", { mode: "url", message: "Go", url: "https://example.com/" }),
      ({ sample }) => sample("s", { messages: [], maxTokens: 1, tools }),
    ];
    const callbacks = { elicit: () => ({ action: "accept" }), sample: () => reply };
    const capabilities = { elicitation: { url: {} }, sampling: { tools: {} } };
    for (const question of questions) {
      const refusal = await call(question, callbacks).then(textOf, (error) => error.message);
      expect(refusal).toMatch(/needs a client with the capability/);
      expect((await call(question, { ...callbacks, capabilities })).isError).toBeUndefined();
    }
  });

  test.each([
    ["accept", 1],
    ["decline", 0],
    ["cancel", 0],
  ])("confirm asks once, and after %s the tool runs %d times", async (action, expected) => {
    let [asked, runs] = [0, 0];
    const elicit = () => (asked++, { action });
    const result = await call(() => `${++runs}`, { elicit }, { confirm: () => "Sure?" });
    expect([asked, runs, Boolean(result.isError)]).toEqual([1, expected, expected === 0]);
  });

  test("confirm does not run the tool for a client that cannot ask", async () => {
    let runs = 0;
    const outcome = call(() => `${++runs}`, {}, { confirm: () => "Sure?" });
    expect(await outcome.then(textOf, (error) => error.message)).toMatch(/elicitation/);
    expect(runs).toBe(0);
  });
});

describe("requestState", () => {
  async function desk(options) {
    const server = newServer(options);
    const keys = [];
    server.tool("refund", { confirm: ({ id }) => `Refund ${id}?` }, (_, { once }) =>
      once("pay", (key) => (keys.push(key), "refunded")),
    );
    const wire = await wireTo(server, STATELESS, { elicitation: {} });
    const call = (params) =>
      wire.ask("tools/call", { name: "refund", arguments: { id: 1 }, ...params });
    const { inputRequests, requestState } = (await call()).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: { action: "accept" } };
    return { call, keys, inputResponses, retry: { inputResponses, requestState } };
  }

  test("a yes on the very first call is asked for anyway", async () => {
    const { call, inputResponses, keys } = await desk();
    expect((await call({ inputResponses })).result.resultType).toBe("input_required");
    expect(keys).toEqual([]);
  });

  test("it does not open when altered, or for other arguments", async () => {
    const { call, retry, keys } = await desk();
    const altered = retry.requestState.replace(
      /(.{50})(.)/,
      (_, a, b) => a + (b === "A" ? "B" : "A"),
    );
    for (const change of [{ requestState: altered }, { requestState: 7 }, { arguments: { id: 2 } }])
      expect((await call({ ...retry, ...change })).error.code).toBe(-32602);
    expect(keys).toEqual([]);
  });

  test("resent state gives a step the same idempotency key", async () => {
    const { call, retry, keys } = await desk();
    await call(retry);
    await call(retry);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  test("it opens on another server only with the secret, which can be rotated", async () => {
    const [old, fresh] = ["an old secret, long enough", "a new secret, long enough"];
    const { retry } = await desk({ secret: old });
    expect(textOf((await (await desk({ secret: [fresh, old] })).call(retry)).result)).toBe(
      "refunded",
    );
    expect((await (await desk({ secret: fresh })).call(retry)).error.message).toMatch(/integrity/);
  });

  test("it expires", async () => {
    const { call, retry } = await desk({ limits: { questionMs: 1 } });
    await expect.poll(async () => (await call(retry)).error?.message).toMatch(/expired/);
  });
});
