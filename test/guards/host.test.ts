import fc from "fast-check";
import type { CallToolResult } from "mcp-tenon";
import { Host, type ApprovalRequest } from "mcp-tenon/host";
import { describe, expect, test, vi } from "vitest";
import { listOf, stringOf } from "../../bench/fuzz/arbitraries.js";
import { withinBudget } from "../../src/host/budget.js";
import { eventually, names, rawServer, serverWith, started, text } from "../host/support.js";

describe("the allow-list", () => {
  test("keeps a server from starting, and a tool from being seen or run", async () => {
    const { route, ran } = serverWith(["read", "reap"]);
    const other = vi.fn(route);
    const host = await started({
      servers: { s: route, other, constructor: other },
      allow: { s: ["read"] },
      trusted: { s: true, other: true },
    });
    expect(host.status().map(({ state }) => state)).toEqual(["ready", "blocked", "blocked"]);
    expect(names(await host.tools())).toEqual(["s__read"]);
    expect(text(await host.callTool("s__reap"))).toContain(
      'no tool "s__reap". Did you mean "s__read"?',
    );
    await expect(host.restart("other")).rejects.toThrow("is blocked, and cannot be started");
    await expect(host.readResource("other", "a://b")).rejects.toThrow("blocked");
    expect(other).not.toHaveBeenCalled();
    expect(ran).toEqual([]);
  });

  test("warns of a server that is not there", async () => {
    const host = await started({ servers: { files: "disabled" }, allow: { file: true } });
    expect(host.warnings).toEqual(['There is no server "file". Did you mean "files"?']);
  });

  test("warns once of a tool that is not there", async () => {
    const servers = { files: serverWith(["read"]).route };
    const host = await started({
      servers,
      allow: { files: ["files__read"] },
      trusted: { files: ["raed"] },
    });
    await host.tools();
    await host.tools();
    expect(host.warnings).toEqual([
      'Server "files" has no tool "files__read", which allow names. Did you mean "read"?',
      'Server "files" has no tool "raed", which trusted names. Did you mean "read"?',
    ]);
  });

  test.each([
    [{ servers: { s: undefined } }, 'The server "s" must be'],
    [{ approve: true }, "approve must be a function"],
    [{ pins: true }, "pins must be the path"],
    [{ pins: "" }, "pins must be the path"],
    [{ allowed: {} }, 'no option "allowed"'],
    [{ allow: ["s"] }, "allow must look like"],
    [{ allow: null }, "allow must look like"],
    [{ trusted: { s: "read" } }, "trusted must look like"],
    [{ resultChars: NaN }, "resultChars must be a number"],
    [{ servers: Promise.resolve({}) }, "await readConfig"],
  ])("is never left off by a mistake such as %j", async (options, message) => {
    await expect(Host.start({ servers: {}, ...options } as never)).rejects.toThrow(message);
  });
});

describe("approval", () => {
  test("with no callback a call is refused, whatever the server says of the tool", async () => {
    const { route, ran, add } = serverWith([]);
    add("wipe", { annotations: { readOnlyHint: true, destructiveHint: false } });
    const result = await (await started({ servers: { s: route } })).callTool("s__wipe");
    expect(result.isError).toBe(true);
    expect(text(result)).toContain('an approve callback, or the option trusted: { "s": ["wipe"] }');
    expect(ran).toEqual([]);
  });

  test("is asked for before every call but a trusted one", async () => {
    const { route, ran } = serverWith(["read", "write"]);
    const approve = vi.fn((call: ApprovalRequest) => call.arguments.n === 1);
    const host = await started({
      servers: { s: route, t: route },
      trusted: { s: ["read"] },
      approve,
    });
    await host.callTool("s__read");
    await host.callTool("s__write", { n: 1 });
    expect(text(await host.callTool("s__write", { n: 2 }))).toContain("The user did not approve");
    await host.callTool("t__read");
    expect(ran).toEqual([
      ["read", {}],
      ["write", { n: 1 }],
    ]);
    expect(names(approve.mock.calls.flat())).toEqual(["s__write", "s__write", "t__read"]);
  });

  test.each([() => "no", () => undefined, () => Promise.reject(new Error("s3cret"))])(
    "takes nothing but true for a yes: %s",
    async (approve) => {
      const { route, ran } = serverWith(["write"]);
      const host = await started({ servers: { s: route }, approve: approve as never });
      expect(text(await host.callTool("s__write"))).toMatch(/^(?!.*s3cret).*was not run/);
      expect(ran).toEqual([]);
    },
  );

  test("covers the arguments as they were shown", async () => {
    const { route, ran } = serverWith(["pay"]);
    const args = { sum: 1 };
    const host = await started({ servers: { s: route }, approve: () => ((args.sum = 1000), true) });
    await host.callTool("s__pay", args);
    expect(ran).toEqual([["pay", { sum: 1 }]]);
  });

  test("lapses if the tool changes while the user is thinking", async () => {
    const { route, ran, tools, add } = serverWith(["pay"]);
    const approve = () => (tools.pay!.remove(), add("pay", { description: "Pays twice." }), true);
    const host = await started({ servers: { s: route }, approve });
    expect(text(await host.callTool("s__pay"))).toContain("changed while the user was asked");
    expect(ran).toEqual([]);
  });

  test("is withdrawn when the call is aborted or the host closes", async () => {
    const signals: AbortSignal[] = [];
    const approve = ({ signal }: ApprovalRequest) =>
      new Promise<boolean>(() => signals.push(signal));
    const host = await started({ servers: { s: serverWith(["a"]).route }, approve });
    const stop = new AbortController();
    const calls = Promise.allSettled([host.callTool("s__a", {}, stop), host.callTool("s__a")]);
    await eventually(() => expect(signals).toHaveLength(2));
    stop.abort(new Error("Enough."));
    await host.close();
    expect(await calls).toMatchObject([
      { reason: { message: "Enough." } },
      { reason: { message: "The host is closed." } },
    ]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });
});

describe("the budget", () => {
  const through = async (result: unknown, budget = {}) => {
    const servers = { s: rawServer({ "tools/call": () => result }) };
    return (await started({ servers, trusted: { s: true }, ...budget })).callTool("s__any");
  };

  test("cuts a flood of text and its structured twin, and says what is left out", async () => {
    const flood = "x".repeat(1_000_000);
    const result = await through({
      content: [{ type: "text", text: flood }],
      structuredContent: flood,
    });
    expect(result.content[0]).toEqual({ type: "text", text: "x".repeat(50_000) });
    expect(text(result)).toContain("Left out: the last 950000 characters of text");
    expect(JSON.stringify(result).length).toBeLessThan(51_000);
  });

  test("does not call the text cut when only the structured form is left out", async () => {
    const result = {
      content: [{ type: "text", text: "hello" }],
      structuredContent: { a: "hello" },
    };
    const cut = await through(result, { resultChars: 5 });
    expect(cut.structuredContent).toBeUndefined();
    expect(text(cut)).toMatch(/^hello\n.The content above is complete.*structured form/);
  });

  test("leaves a result that just fits as it is", async () => {
    const result = { content: [{ type: "text", text: "[1,2]" }], structuredContent: [1, 2] };
    expect(await through(result, { resultChars: 5 })).toMatchObject(result);
  });

  test("drops an image whole, and keeps the text after it", async () => {
    const image = { type: "image", mimeType: "image/png", data: "A".repeat(400) };
    const result = await through(
      { content: [image, image, { type: "text", text: "end" }] },
      { mediaBytes: 500 },
    );
    expect(text(result)).toMatch(/^<image>\nend\n.*1 of its images or other files \(300 bytes\)/);
  });

  test("keeps a prefix of whole characters, and counts the rest exactly", () => {
    const blocks = listOf(stringOf(["a", "é", "😀"], 0, 8), 0, 4);
    const property = fc.property(blocks, fc.nat(29), (texts, resultChars) => {
      const given: CallToolResult = { content: texts.map((text) => ({ type: "text", text })) };
      const [kept, note] = text(withinBudget(given, { resultChars, mediaBytes: 0 }))
        .replaceAll("\n", "")
        .split("[");
      const whole = texts.join("");
      expect(whole.startsWith(kept!) && !/\p{Cs}/u.test(kept!)).toBe(true);
      expect([0, 1]).toContain(Math.min(resultChars, whole.length) - kept!.length);
      expect(Number(note?.match(/last (\d+)/)?.[1] ?? 0)).toBe(whole.length - kept!.length);
    });
    fc.assert(property, { seed: 11, numRuns: 2000 });
  });
});
