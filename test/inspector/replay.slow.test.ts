import { Client, memoryTransport, Server } from "mcp-tenon";
import { readTranscript } from "mcp-tenon/conformance";
import { serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { greenhouse } from "../../scripts/fixtures/tenon-greenhouse.js";
import { findDifferences, ignoreFilter } from "../../src/inspector/replay/difference.js";
import { replayTranscript } from "../../src/inspector/replay/replay-client.js";
import { ReplayServer } from "../../src/inspector/replay/replay-server.js";
import { recordTraffic } from "../../src/transcript/record-traffic.js";
import { transportFor } from "../../src/connect.js";
import { FIXTURES } from "../fixtures/catalogue.js";
import { client, handshake, manyCalls, server, transcriptOf } from "./support.js";

const ERAS = ["2025-11-25", "2026-07-28"];

async function record(mcpServer, revision, visit) {
  let text = "";
  const connected = await Client.connect(memoryTransport(mcpServer), {
    revisions: [revision],
    elicit: () => ({ action: "accept", content: {} }),
    onTraffic: recordTraffic((line) => (text += line)),
  });
  await visit(connected);
  await connected.close();
  return readTranscript(text);
}

const against = (transcript, mcpServer, { ignore = [], timeoutMs = 20_000 } = {}) =>
  replayTranscript(transcript, () => memoryTransport(mcpServer), {
    ignores: ignoreFilter(ignore),
    timeoutMs,
  });
const mismatchTexts = ({ mismatches }) => mismatches.map(({ what }) => what);

function oneTool(handler) {
  const mcpServer = new Server({ name: "one", version: "1" });
  mcpServer.tool("work", {}, handler);
  return mcpServer;
}
const work = (connected) => connected.callTool("work");

describe.each(ERAS)("a replay under %s", (revision) => {
  test("hands back the live server's sealed state, cursors and task ids", async () => {
    const transcript = await record(supportDesk({ pageSize: 2 }), revision, async (desk) => {
      await desk.listTools();
      await desk.callTool("refund_order", { id: "A1" });
      await desk.callTool("export_tickets", { msPerTicket: 20 });
      await desk.callTool("get_order", { id: "A1" });
    });
    const replayed = await against(transcript, supportDesk({ pageSize: 2 }));
    expect(replayed.mismatches).toEqual([]);
    expect(replayed.same).toBeGreaterThan(7);
  });

  test("names the field that differs, unless it is ignored", async () => {
    const transcript = await record(
      oneTool(() => ({ at: 1, total: 5 })),
      revision,
      work,
    );
    const later = oneTool(() => ({ total: 5, at: 2 }));
    const [{ differences: found }] = (await against(transcript, later)).mismatches;
    expect(found).toContainEqual({ path: "result.structuredContent.at", recorded: 1, live: 2 });
    expect(mismatchTexts(await against(transcript, later, { ignore: ["at"] }))).toEqual([]);
    expect(mismatchTexts(await against(transcript, later, { ignore: ["total"] }))).toHaveLength(1);
  });

  test("gives up on an answer that never comes, and goes on", async () => {
    const transcript = await record(
      oneTool(() => "done"),
      revision,
      (one) => work(one).then(() => one.ping()),
    );
    const replayed = await against(
      transcript,
      oneTool(() => new Promise(() => {})),
      { timeoutMs: 500 },
    );
    expect(mismatchTexts(replayed)).toEqual([
      expect.stringMatching(/tools\/call work did not come: nothing came/),
    ]);
  });

  test("reports a question that was not recorded, and one that is no longer asked", async () => {
    const question = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    const asking = () => oneTool(async (_, { elicit }) => (await elicit("sure", question), "done"));
    const silent = () => oneTool(() => "done");
    expect(
      mismatchTexts(await against(await record(silent(), revision, work), asking())),
    ).not.toEqual([]);
    expect(
      mismatchTexts(await against(await record(asking(), revision, work), silent())),
    ).not.toEqual([]);
  });

  test("allows a cancelled call to have come further", async () => {
    const slow = (steps) =>
      oneTool((_, { progress }) => {
        for (let step = 1; step <= steps; step++) progress(step);
        return new Promise(() => {});
      });
    const transcript = await record(slow(1), revision, async (one) => {
      const stop = new AbortController();
      await one
        .callTool("work", {}, { signal: stop.signal, onProgress: () => stop.abort() })
        .catch(() => one.ping());
    });
    expect(mismatchTexts(await against(transcript, slow(3)))).toEqual([]);
  });

  test("cancels over HTTP what was cancelled over stdio", async () => {
    const { transcript } = FIXTURES.find(({ title }) => title === `${revision}/progress`);
    const mcpServer = greenhouse({ revisions: [revision] });
    const stopped = new Promise((resolve) =>
      mcpServer.use((request, next) => {
        if (request.params.name === "wait_for_rain")
          request.context.signal.addEventListener("abort", resolve);
        return next();
      }),
    );
    const { url, close } = await serveHttp(mcpServer, { port: 0 });
    onTestFinished(close);
    const replayed = await replayTranscript(transcript, () => transportFor({ url }), {
      ignores: ignoreFilter([]),
      timeoutMs: 20_000,
    });
    expect(replayed.mismatches).toEqual([]);
    await stopped;
  });
});

test("20,000 messages are replayed", async () => {
  const echo = new Server({ name: "desk", version: "2" });
  echo.tool("echo", { inputSchema: { type: "object" } }, ({ word }) => word);
  const replayed = await against(manyCalls(20_000), echo, { ignore: ["capabilities"] });
  expect(replayed).toEqual({ compared: 10_001, same: 10_001, mismatches: [] });
});

describe("differences", () => {
  const paths = (recorded, live, ignore = []) =>
    findDifferences(recorded, live, ignoreFilter(ignore)).map(({ path }) => path);

  test("one more tool is one difference", () => {
    const [a, b, c] = ["a", "b", "c"].map((name) => ({ name }));
    expect(paths({ tools: [a, c] }, { tools: [a, b, c] })).toEqual(["tools.b"]);
    expect(paths({ tools: [a, c] }, { tools: [c, a] })).toEqual(["tools.(order)"]);
  });

  test("JSON inside text is compared by its fields", () => {
    expect(paths({ text: '{"a":1,"b":2}' }, { text: '{"b":2,"a":3}' })).toEqual(["text.a"]);
  });

  test.each(["text", "content.*.text", "content[0].text", "content"])(
    "%s ignores content.0.text",
    (pattern) => {
      const [before, after] = ["x", "y"].map((text) => ({ content: [{ text }], other: text }));
      expect(paths(before, after, [pattern])).toEqual(["other"]);
    },
  );

  test("a redacted secret matches any live one", () => {
    expect(paths({ a: "key [redacted]!", b: "[redacted]" }, { a: "key 123!", b: 5 })).toEqual([
      "b",
    ]);
  });
});

describe("playing the server", () => {
  const call = (id, word) => ({
    id,
    method: "tools/call",
    params: { name: "count", arguments: { word } },
  });
  const transcript = transcriptOf([
    ...handshake(),
    ...[
      ["a", 1],
      ["b", 2],
      ["a", 3],
    ].flatMap(([word, id]) => [client(call(id, word)), server({ id, result: { count: id } })]),
  ]);

  function startReplayServer() {
    const mismatches = [];
    const replayServer = new ReplayServer(transcript, {
      ignores: ignoreFilter([]),
      onMismatch: (one) => mismatches.push(one),
      sendUnsolicited() {},
    });
    const ask = (message) => {
      let answer;
      replayServer.receive(client(message).text, {
        send() {},
        end: (text) => (answer = JSON.parse(text)),
      });
      return answer;
    };
    return { ask, mismatches };
  }

  test("answers in any order under the live ids, and repeats the last answer", () => {
    const { ask, mismatches } = startReplayServer();
    const answers = ["b", "a", "a", "a"].map((word, at) => ask(call(`live-${at}`, word)));
    expect(answers.map(({ id, result }) => [id, result.count])).toEqual([
      ["live-0", 2],
      ["live-1", 1],
      ["live-2", 3],
      ["live-3", 3],
    ]);
    expect(mismatches).toEqual([]);
  });

  test("refuses what was not recorded, and says how it differs", () => {
    const { ask, mismatches } = startReplayServer();
    expect(ask(call(1, "z")).error.code).toBe(-32602);
    expect(ask({ id: 2, method: "prompts/list" }).error.code).toBe(-32601);
    expect(ask("{").error.code).toBe(-32700);
    expect(mismatches[0].differences).toEqual([
      { path: "params.arguments.word", recorded: "a", live: "z" },
    ]);
    expect(mismatches).toHaveLength(3);
  });
});

test("a task of 2025-11-25 is polled under its live id", async () => {
  const withTask = (taskId, createdAt) => {
    const task = { taskId, createdAt, status: "completed" };
    const _meta = { "io.modelcontextprotocol/related-task": { taskId } };
    return transcriptOf([
      ...handshake(),
      client({ id: 1, method: "tools/call", params: { name: "dig", task: {} } }),
      server({ id: 1, result: { task } }),
      client({ id: 2, method: "tasks/list" }),
      server({ id: 2, result: { tasks: [task] } }),
      client({ id: 3, method: "tasks/result", params: { taskId } }),
      server({ id: 3, result: { content: [], _meta } }),
    ]);
  };
  const ignores = ignoreFilter([]);
  const live = new ReplayServer(withTask("live", "today"), {
    ignores,
    onMismatch() {},
    sendUnsolicited() {},
  });
  let send;
  const transport = {
    start: (inbox) => void (send = inbox.message),
    send: ({ text }) => void live.receive(text, { send, end: send }),
    close() {},
  };
  const recorded = withTask("recorded", "yesterday");
  expect(await replayTranscript(recorded, () => transport, { ignores, timeoutMs: 20_000 })).toEqual(
    {
      compared: 4,
      same: 4,
      mismatches: [],
    },
  );
});
