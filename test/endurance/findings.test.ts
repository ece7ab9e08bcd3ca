// Regression tests for the bugs that the fuzzers and the soak have found.
import { execFileSync } from "node:child_process";
import { Client, httpTransport } from "mcp-tenon";
import { describe, expect, test } from "vitest";
import { LineReader } from "../../src/transports/lines.js";
import { SseReader } from "../../src/transports/sse.js";
import { deferred } from "../core/support.js";

describe("a line that is too long", () => {
  const line = Buffer.from(`{"id":"退款","text":"${"é0123".repeat(2000)}","last":7}`);

  test.each([
    ["inside a character of its id", 8],
    ["after its first kilobytes", 3000],
    ["just before its end", line.length - 3],
  ])("has the same two ends when it is cut %s", (_, at) => {
    const ends: string[] = [];
    const keep = (end: string) => ends.push(end);
    const reader = new LineReader(line.length - 1, { line: keep, oversize: keep, skipped: keep });
    for (const chunk of [line.subarray(0, at), line.subarray(at), Buffer.from("\n")])
      reader.push(chunk);
    expect(ends).toEqual([String(line.subarray(0, 1024)), String(line.subarray(-1024))]);
  });
});

describe("an event of many short lines", () => {
  test.each([255, 256, 257, 1000])("keeps all %i in order", (length) => {
    const lines = Array.from({ length }, (_, n) => String(n));
    const seen: unknown[] = [];
    const keep = (event?: unknown) => seen.push(event);
    const event = `${lines.map((line) => `data: ${line}\n`).join("")}\n`;
    new SseReader(1e6, { event: keep, oversize: keep }).push(Buffer.from(event + event));
    expect(seen).toEqual(Array(2).fill({ data: lines.join("\n") }));
  });

  test("reaches a limit of 4 MiB within a heap of 48 MiB", () => {
    const program = `
      import { SseReader } from "./src/transports/sse.ts";
      const reader = new SseReader(4 << 20, { event() {}, oversize: () => console.log("refused") });
      const chunk = Buffer.from("data: x\\n".repeat(8192));
      for (let n = 0; n < 300; n++) reader.push(chunk);`;
    const flags = ["--max-old-space-size=48", "--import=tsx", "--input-type=module", "--eval"];
    expect(String(execFileSync(process.execPath, [...flags, program]))).toBe("refused\n");
  });
});

test("a server that pings and accepts no answer gets no more POSTs than limits.inFlight", async () => {
  const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
  const accepted = deferred();
  const warnings: string[] = [];
  let hanging = 0;
  async function fetch(_: unknown, { body }: RequestInit): Promise<Response> {
    if (!body) return new Response(null, { status: 405 });
    const { id, method } = JSON.parse(String(body));
    if (!method) await (hanging++, accepted.promise);
    if (!method || id === undefined) return new Response(null, { status: 202 });
    const pings = Array.from({ length: method === "ping" ? 50 : 0 }, (_, id) =>
      event({ id, method }),
    );
    const answer = event({ id, result: { protocolVersion: "2025-11-25", capabilities: {} } });
    return new Response(pings.join("") + answer, {
      headers: { "content-type": "text/event-stream" },
    });
  }
  const client = await Client.connect(httpTransport({ url: "http://127.0.0.1/mcp", fetch }), {
    revisions: ["2025-11-25"],
    limits: { inFlight: 5 },
    onWarning: (warning) => warnings.push(warning),
  });
  await client.ping();
  await expect.poll(() => hanging + warnings.length, { timeout: 60_000 }).toBe(50);
  expect(hanging).toBe(5);
  expect(warnings[0]).toContain("limits.inFlight");
  accepted.resolve();
  await client.close();
});
