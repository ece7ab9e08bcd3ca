// Whatever a handler or a callback gives, only what the revision asks for is sent.
import { RpcError } from "mcp-tenon";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  clientOfScript,
  ERAS,
  form,
  newServer,
  STATELESS,
  textOf,
  wireTo,
} from "../core/support.js";
import { toolOf } from "./support.js";

const failing = (code, data) => () => {
  throw new RpcError(code, "Not yet.", data);
};

test.each([
  [-32002, STATELESS, -32602],
  [-32002, "2025-11-25", -32002],
  [-32042, STATELESS, -32603],
  [-32042, "2025-06-18", -32603],
  [-32042, "2025-11-25", -32042],
  [-32050, STATELESS, -32603],
  [-32020, STATELESS, -32603],
])("%i under %s is sent as %i", async (code, revision, sent) => {
  const server = newServer();
  server.method("x/fail", failing(code));
  const wire = await wireTo(server, revision);
  expect((await wire.ask("x/fail")).error).toEqual({ code: sent, message: "Not yet." });
});

test.each(ERAS)("a page that must be visited first is visited under %s", async (revision) => {
  const page = {
    mode: "url",
    message: "Sign in.",
    url: "https://example.com/",
    elicitationId: "1",
  };
  const elicit = vi.fn(() => ({ action: "accept" }));
  const handler = () =>
    elicit.mock.calls.length ? "Done." : failing(-32042, { elicitations: [page] })();
  const capabilities = { elicitation: { url: {} } };
  const { call } = await toolOf({}, handler, revision, { elicit, capabilities });
  expect(textOf(await call())).toBe("Done.");
  expect(elicit.mock.calls[0][0].elicitationId).toBe(revision === STATELESS ? undefined : "1");
});

test("an old revision gets no field that it lacks", async () => {
  const annotations = { priority: 1, lastModified: "2026-01-01T00:00:00Z" };
  const content = [{ type: "text", text: "a", annotations, _meta: {} }];
  const server = newServer({ description: "A server." });
  server.tool("t", { annotations: { readOnlyHint: true } }, () => ({ content }));
  const wire = await wireTo(server, "2024-11-05");
  expect(wire.handshake.result.serverInfo).toEqual({ name: "test", version: "1" });
  expect((await wire.ask("tools/list")).result.tools[0]).not.toHaveProperty("annotations");
  expect((await wire.ask("tools/call", { name: "t" })).result.content).toEqual([
    { type: "text", text: "a", annotations: { priority: 1 } },
  ]);
});

const image = (data) => ({ type: "image", mimeType: "image/png", data });

test.each([
  [image("data:image/png;base64,AAAA"), /base64, without "data:/],
  [image("hello world"), /must be base64/],
  [{ type: "resource", resource: { uri: "a://b", blob: "a-b_" } }, /"blob".*base64/],
  [{ type: "text", text: "", annotations: { audience: "user" } }, /audience/],
])("content that breaks the spec is an error (%#)", async (block, cause) => {
  const result = await (await toolOf({}, () => ({ content: [block] }))).call();
  expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(cause)]);
});

test("base64 in lines is joined", async () => {
  const { call } = await toolOf({}, () => ({ content: [image("AAAA\r\nAA==\n")] }));
  expect((await call()).content).toEqual([image("AAAAAA==")]);
});

describe("a question", () => {
  const use = { role: "assistant", content: { type: "tool_use", id: "u1", name: "t", input: {} } };
  const result = { type: "tool_result", toolUseId: "u1", content: [] };
  const user = (...content) => ({ role: "user", content });
  const sampling =
    (...messages) =>
    ({ sample }) =>
      sample("q", { messages, maxTokens: 1 });
  const asking =
    (properties) =>
    ({ elicit }) =>
      elicit("q", form("?", properties));

  test.each([
    [sampling(user(result)), /answers no tool_use/],
    [sampling(use), /has no tool_result/],
    [sampling(use, user(result, { type: "text", text: "" })), /nothing else/],
    [sampling(user(image("?"))), /base64/],
    [asking({ rows: { type: "array", items: { type: "object" } } }), /unlike "rows"/],
    [asking({ tags: { type: "array", items: { type: "string" } } }), /unlike "tags"/],
  ])("that breaks the spec is not asked (%#)", async (ask, cause) => {
    const callback = vi.fn();
    const options = {
      elicit: callback,
      sample: callback,
      capabilities: { sampling: { tools: {} } },
    };
    const { call } = await toolOf({}, (_, context) => ask(context), STATELESS, options);
    expect(textOf(await call())).toMatch(cause);
    expect(callback).not.toHaveBeenCalled();
  });

  test("of another server's with an unpaired result is refused", async () => {
    const options = { sample: vi.fn(), capabilities: { sampling: { tools: {} } } };
    const { sent, emit } = await clientOfScript({}, options);
    emit({
      id: "q",
      method: "sampling/createMessage",
      params: { messages: [user(result)], maxTokens: 1 },
    });
    await expect.poll(() => sent.at(-1)).toMatchObject({ id: "q", error: { code: -32602 } });
    expect(options.sample).not.toHaveBeenCalled();
  });

  test("has no format that a form cannot have", async () => {
    const requestedSchema = z.object({ id: z.uuid(), mail: z.email() });
    const elicit = vi.fn(() => ({ action: "decline" }));
    const handler = (_, context) => context.elicit("q", { message: "?", requestedSchema });
    await (await toolOf({}, handler, STATELESS, { elicit })).call();
    const { id, mail } = elicit.mock.calls[0][0].requestedSchema.properties;
    expect([id.format, mail.format]).toEqual([undefined, "email"]);
  });

  test.each([{ value: 7 }, { value: "a", more: { nested: true } }])(
    "is not answered with %j",
    async (content) => {
      const elicit = () => ({ action: "accept", content });
      const { sent, emit } = await clientOfScript({}, { elicit });
      emit({ id: "q", method: "elicitation/create", params: form("?") });
      await expect
        .poll(() => sent.find(({ id }) => id === "q"))
        .toMatchObject({
          error: { code: -32602, message: expect.stringMatching(/"value"|"more"/) },
        });
    },
  );
});
