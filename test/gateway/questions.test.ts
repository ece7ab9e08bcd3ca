// An upstream's questions reach its caller in the way of the caller's era, and a call runs once.
import { describe, expect, test, vi } from "vitest";
import {
  accepting,
  callerOf,
  clientOf,
  deferred,
  ERAS,
  failureOf,
  form,
  HANDSHAKE,
  mounting,
  PAIRS,
  saying,
  scripted,
  served,
  soon,
  STATELESS,
  textOf,
  transparent,
  wireTo,
} from "./support.js";

const WORK = { name: "work", arguments: {} };
const FORMS = { elicitation: { form: {} } };
const URLS = { elicitation: { form: {}, url: {} } };
const PAGE = { mode: "url", message: "Log in.", url: "https://bank.test/login" };
const SAMPLE = {
  messages: [{ role: "user", content: { type: "text", text: "Hi" } }],
  maxTokens: 5,
};
const SAMPLED = { role: "assistant", content: { type: "text", text: "Ho" }, model: "m" };
const ROOTS = [{ uri: "file:///work", name: "work" }];
const elicitation = (params) => ["elicitation/create", params];
const echoing = ({ message }) => accepting(message.toUpperCase());

/** An upstream whose tool asks each round's questions at once, and gives all the answers as JSON. */
function asking(revision, ...rounds) {
  async function inRequests(_, { ask }) {
    const answers = [];
    for (const round of rounds)
      for (const { result, error } of await Promise.all(round.map((one) => ask(...one))))
        answers.push(result ?? { error });
    return saying(JSON.stringify(answers));
  }
  function inResults({ requestState = "[0]", inputResponses = {} }) {
    const [at, ...earlier] = JSON.parse(requestState);
    const answers = [...earlier, ...Object.values(inputResponses)];
    if (at === rounds.length) return saying(JSON.stringify(answers));
    return {
      resultType: "input_required",
      inputRequests: Object.fromEntries(
        rounds[at].map(([method, params], key) => [key, { method, params }]),
      ),
      requestState: JSON.stringify([at + 1, ...answers]),
    };
  }
  return scripted(revision, { "tools/call": revision === STATELESS ? inResults : inRequests });
}

const answersOf = async (client, name = "work") => JSON.parse(textOf(await client.callTool(name)));
const toldOf = (upstream) =>
  upstream.got("initialize").at(-1)?.capabilities ??
  upstream.got("tools/call").at(-1)._meta["io.modelcontextprotocol/clientCapabilities"];

describe.each(PAIRS)("a caller of %s, asked by an upstream of %s", (caller, revision) => {
  test("answers a form, with unknown fields both ways", async () => {
    const params = { ...form("Name?"), novel: 1, _meta: { "a.b/c": "down" } };
    const answer = { ...accepting("Ada"), novel: 2, _meta: { "a.b/c": "up" } };
    const wire = await wireTo(transparent(asking(revision, [elicitation(params)])), caller, FORMS);
    const id = wire.start("tools/call", WORK);
    const first = await wire.next();
    const [[key, question]] = Object.entries(first.result?.inputRequests ?? { first });
    expect(question).toMatchObject({ method: "elicitation/create", params });
    const { requestState } = first.result ?? {};
    if (first.result)
      wire.start("tools/call", { ...WORK, requestState, inputResponses: { [key]: answer } }, id);
    else wire.send({ id: first.id, result: answer });
    expect(JSON.parse(textOf((await wire.next()).result))).toEqual([answer]);
  });

  test.each(["decline", "cancel"])("may %s", async (action) => {
    const gateway = transparent(asking(revision, [elicitation(form("Name?"))]));
    const client = await clientOf(gateway, caller, { elicit: () => ({ action }) });
    expect(await answersOf(client)).toEqual([{ action }]);
  });

  test("visits a page", async () => {
    const page = revision === STATELESS ? PAGE : { ...PAGE, elicitationId: "e1" };
    const elicit = vi.fn(() => ({ action: "accept" }));
    const gateway = transparent(asking(revision, [elicitation(page)]));
    const client = await clientOf(gateway, caller, { elicit, capabilities: URLS });
    expect(await answersOf(client)).toEqual([{ action: "accept" }]);
    const [[seen]] = elicit.mock.calls;
    expect(seen).toMatchObject(PAGE);
    if (caller === HANDSHAKE) expect(seen.elicitationId).toBeTypeOf("string");
  });

  test.each([
    ["alone", transparent, "work"],
    ["mounted", (upstream) => mounting({ a: upstream }), "a__work"],
  ])("answers several questions at once and in rounds, %s", async (_, gatewayOf, name) => {
    const upstream = asking(
      revision,
      [elicitation(form("a")), ["sampling/createMessage", SAMPLE], ["roots/list", {}]],
      [elicitation(form("b")), elicitation(form("c"))],
    );
    const elicit = vi.fn(echoing);
    const client = await clientOf(gatewayOf(upstream), caller, {
      elicit,
      sample: () => SAMPLED,
      roots: () => ROOTS,
    });
    expect(await answersOf(client, name)).toEqual([
      accepting("A"),
      SAMPLED,
      { roots: ROOTS },
      accepting("B"),
      accepting("C"),
    ]);
    expect(elicit).toHaveBeenCalledTimes(3);
    expect(upstream.got("tools/call")).toHaveLength(revision === STATELESS ? 3 : 1);
  });

  test("is asked by prompts and resources too", async () => {
    const upstream = served(revision);
    const ask = async (_, { elicit }) => (await elicit("q", form("hi"))).content.value;
    upstream.server.prompt("p", {}, ask);
    upstream.server.resource("x://a", {}, ask);
    const client = await clientOf(mounting({ a: upstream }), caller, { elicit: echoing });
    expect((await client.getPrompt("a__p")).messages[0].content.text).toBe("HI");
    expect((await client.readResource("x://a")).contents[0].text).toBe("HI");
  });

  test.each([
    [{}],
    [FORMS],
    [{ ...URLS, sampling: { tools: {} }, roots: {}, experimental: { x: {} } }],
  ])("has its real capabilities told: %j", async (capabilities) => {
    const upstream = scripted(revision);
    await (await wireTo(transparent(upstream), caller, capabilities)).ask("tools/call", WORK);
    expect(toldOf(upstream)).toEqual(capabilities);
  });

  test("is not said to answer questions on a shared upstream, and is not asked", async () => {
    const upstream = asking(revision, [elicitation(form("Name?"))]);
    const elicit = vi.fn(echoing);
    const client = await clientOf(transparent(upstream, { shared: true }), caller, {
      elicit,
      tasks: false,
    });
    const outcome = await client.callTool("work").then(textOf, ({ message }) => message);
    expect(outcome).toMatch(revision === STATELESS ? /needs.*elicitation/ : /-32601/);
    expect([toldOf(upstream), elicit.mock.calls]).toEqual([{}, []]);
  });

  test("never gets another caller's question", async () => {
    const gateway = transparent(asking(revision, [elicitation(form("Name?"))]));
    const names = ["ann", "bob"];
    const clients = await Promise.all(
      names.map((id) => callerOf(gateway, caller, id, { elicit: () => accepting(id) })),
    );
    expect(await Promise.all(clients.map((one) => answersOf(one)))).toEqual(
      names.map((id) => [accepting(id)]),
    );
  });
});

test.each(ERAS)(
  "an upstream of %s is told only what an old caller's revision has",
  async (revision) => {
    const upstream = scripted(revision);
    const declared = { ...URLS, sampling: { tools: {} } };
    await (await wireTo(transparent(upstream), "2025-03-26", declared)).ask("tools/call", WORK);
    expect(toldOf(upstream)).toEqual({ sampling: {} });
  },
);

describe.each(ERAS)("with an upstream of the handshake era, a caller of %s", (caller) => {
  test("gives the roots that are asked for right after the handshake", async () => {
    let roots;
    const upstream = scripted(HANDSHAKE, {
      "notifications/initialized": (_, { ask }) => void (roots = ask("roots/list")),
      "tools/call": async () => saying(JSON.stringify((await roots).result)),
    });
    const client = await clientOf(transparent(upstream), caller, { roots: () => ROOTS });
    expect(await answersOf(client)).toEqual({ roots: ROOTS });
  });

  test("is not asked what it did not declare, while the upstream gets an error", async () => {
    const gateway = transparent(asking("2025-06-18", [["sampling/createMessage", SAMPLE]]));
    expect(await answersOf(await clientOf(gateway, caller))).toMatchObject([
      { error: { code: -32601 } },
    ]);
  });
});

describe("between two sessions", () => {
  test("the caller's error is the upstream's answer", async () => {
    const wire = await wireTo(
      transparent(asking(HANDSHAKE, [elicitation(form("?"))])),
      HANDSHAKE,
      FORMS,
    );
    const answering = wire.ask("tools/call", WORK);
    const error = { code: -1, message: "The user said no.", data: 1 };
    wire.send({ id: (await wire.next(({ method }) => method)).id, error });
    expect(JSON.parse(textOf((await answering).result))).toEqual([{ error }]);
  });

  test("a question that the upstream withdraws is withdrawn from the caller", async () => {
    const upstream = asking(HANDSHAKE, [elicitation(form("?"))]);
    const wire = await wireTo(transparent(upstream), HANDSHAKE, FORMS);
    wire.start("tools/call", WORK);
    const { id } = await wire.next();
    upstream.runs[0].emit({ method: "notifications/cancelled", params: { requestId: "asked-0" } });
    expect(await wire.next()).toMatchObject({
      method: "notifications/cancelled",
      params: { requestId: id },
    });
  });

  test("a custom request, a change of roots and the end of a visit pass", async () => {
    const upstream = asking(HANDSHAKE, [["acme/ask", { n: 1 }]]);
    const heard = [];
    const client = await clientOf(transparent(upstream), HANDSHAKE, {
      methods: { "acme/ask": ({ n }) => ({ n: n + 1 }) },
      roots: () => ROOTS,
      onNotification: (...all) => heard.push(all),
    });
    expect(await answersOf(client)).toEqual([{ n: 2 }]);
    await client.rootsChanged();
    await soon(() => expect(upstream.got("notifications/roots/list_changed")).toHaveLength(1));
    const [method, params] = ["notifications/elicitation/complete", { elicitationId: "e1" }];
    upstream.runs[0].emit({ method, params });
    await soon(() => expect(heard).toEqual([[method, params]]));
  });
});

describe("an upstream that requires a visit with -32042", () => {
  const error = {
    code: -32042,
    message: "Log in first.",
    data: { elicitations: [{ ...PAGE, elicitationId: "e1" }] },
  };
  function requiringVisit() {
    const call = vi.fn(() => saying("done")).mockRejectedValueOnce(error);
    return scripted(HANDSHAKE, { "tools/call": call });
  }

  test("says so to a session in its own words", async () => {
    const wire = await wireTo(transparent(requiringVisit()), HANDSHAKE, URLS);
    expect((await wire.ask("tools/call", WORK)).error).toEqual(error);
  });

  test("has a stateless caller asked, and then runs the call", async () => {
    const elicit = vi.fn(() => ({ action: "accept" }));
    const client = await clientOf(transparent(requiringVisit()), STATELESS, {
      elicit,
      capabilities: URLS,
    });
    expect(textOf(await client.callTool("work"))).toBe("done");
    expect(elicit.mock.calls).toMatchObject([[PAGE, {}]]);
  });

  test("is not called again if the user declines", async () => {
    const upstream = requiringVisit();
    const elicit = () => ({ action: "decline" });
    const client = await clientOf(transparent(upstream), STATELESS, { elicit, capabilities: URLS });
    expect((await failureOf(client.callTool("work"))).message).toContain("did not visit");
    expect(upstream.got("tools/call")).toHaveLength(1);
  });
});

describe("a parked call", () => {
  async function parked(upstream, options) {
    const gateway = transparent(upstream, options);
    const wire = await wireTo(gateway, STATELESS, FORMS);
    const { requestState, inputRequests } = (await wire.ask("tools/call", WORK)).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: accepting("Ada") };
    return { gateway, wire, retry: { ...WORK, requestState, inputResponses } };
  }
  const askingOnce = () => asking(HANDSHAKE, [elicitation(form("Name?"))]);

  test("is not run again when its state is replayed", async () => {
    const upstream = askingOnce();
    const { wire, retry } = await parked(upstream);
    expect(textOf((await wire.ask("tools/call", retry)).result)).toContain("Ada");
    expect((await wire.ask("tools/call", retry)).error.message).toContain("no longer waiting");
    expect(upstream.got("tools/call")).toHaveLength(1);
  });

  test("expires, and is then cancelled upstream", async () => {
    const upstream = askingOnce();
    const { wire, retry } = await parked(upstream, { limits: { questionMs: 30 } });
    await soon(() => expect(upstream.got("notifications/cancelled")).toHaveLength(1));
    expect((await wire.ask("tools/call", retry)).error.code).toBe(-32602);
    expect(upstream.got("tools/call")).toHaveLength(1);
  });

  test("asks again if a retry has no answer", async () => {
    const { wire, retry } = await parked(askingOnce());
    const { result } = await wire.ask("tools/call", { ...retry, inputResponses: {} });
    expect(Object.keys(result.inputRequests)).toEqual(Object.keys(retry.inputResponses));
    const last = await wire.ask("tools/call", { ...retry, requestState: result.requestState });
    expect(textOf(last.result)).toContain("Ada");
  });

  test("is not resumed by altered state, other arguments or another principal", async () => {
    const { gateway, wire, retry } = await parked(askingOnce());
    for (const change of [{ requestState: `${retry.requestState}A` }, { arguments: { a: 1 } }])
      expect((await wire.ask("tools/call", { ...retry, ...change })).error.code).toBe(-32602);
    const bob = await callerOf(gateway, STATELESS, "bob", { elicit: echoing });
    expect((await failureOf(bob.request("tools/call", retry))).code).toBe(-32602);
    expect(textOf((await wire.ask("tools/call", retry)).result)).toContain("Ada");
  });

  test("tells its retry that the upstream has crashed", async () => {
    const upstream = askingOnce();
    const { wire, retry } = await parked(upstream);
    upstream.runs[0].crash();
    expect((await wire.ask("tools/call", retry)).error.message).toMatch(/has gone|lost its server/);
    expect(upstream.got("tools/call")).toHaveLength(1);
  });

  test("is cancelled upstream when its retry is", async () => {
    const answered = deferred();
    const upstream = scripted(HANDSHAKE, {
      "tools/call": (_, { ask }) =>
        new Promise(() => ask(...elicitation(form("?"))).then(answered.resolve)),
    });
    const { wire, retry } = await parked(upstream);
    const requestId = wire.start("tools/call", retry);
    await answered.promise;
    wire.send({ method: "notifications/cancelled", params: { requestId } });
    await soon(() => expect(upstream.got("notifications/cancelled")).toHaveLength(1));
  });

  test("reports progress under the token of each round", async () => {
    const upstream = scripted(HANDSHAKE, {
      async "tools/call"({ _meta: { progressToken } }, { ask, notify }) {
        notify("notifications/progress", { progressToken, progress: 1 });
        await ask(...elicitation(form("?")));
        notify("notifications/progress", { progressToken, progress: 2 });
        return saying("done");
      },
    });
    const client = await clientOf(transparent(upstream), STATELESS, { elicit: echoing });
    const seen = [];
    await client.callTool("work", {}, { onProgress: ({ progress }) => seen.push(progress) });
    expect(seen).toEqual([1, 2]);
  });
});

test.each(ERAS)("a stateless upstream that asks for ever fails a caller of %s", async (caller) => {
  const inputRequests = { q: { method: "elicitation/create", params: form("Again?") } };
  const upstream = scripted(STATELESS, {
    "tools/call": () => ({ resultType: "input_required", inputRequests }),
  });
  const limits = { rounds: 3 };
  const client = await clientOf(transparent(upstream, { limits }), caller, {
    elicit: echoing,
    limits,
  });
  const outcome = await client.callTool("work").then(textOf, ({ message }) => message);
  expect(outcome).toContain("limits.rounds");
});
