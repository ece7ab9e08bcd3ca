// The two stream readers. However the bytes are cut, each gives what a model gives for them whole.
import assert from "node:assert/strict";
import { LineReader } from "../../src/transports/lines.js";
import { formatSse, SseReader, type SseEvent } from "../../src/transports/sse.js";
import type { Random } from "./random.js";
import { expectLinear, type Target } from "./target.js";

const EDGE = 1024;
const SSE_WORDS = [
  "data",
  "data: ",
  "data:",
  "id: ",
  "event: ",
  "retry: ",
  "12",
  ": ",
  "\n",
  "\n\n",
  "\r",
  "\r\n",
];

/** Text as UTF-8, now and then with one byte spoiled. */
function bytesOf(random: Random, text: string): Buffer {
  const bytes = Buffer.from(text);
  if (random.oneIn(4)) bytes[random.below(bytes.length)] = random.below(256);
  return bytes;
}

function trickled(text: string): Uint8Array[] {
  const bytes = Buffer.from(text);
  return Array.from({ length: Math.ceil(bytes.length / 16) }, (_, at) =>
    bytes.subarray(16 * at, 16 * at + 16),
  );
}

function readLines(chunks: Uint8Array[], limit: number): string[][] {
  const seen: string[][] = [];
  const reader = new LineReader(limit, {
    line: (text) => seen.push(["line", text]),
    oversize: (head) => seen.push(["oversize", head]),
    skipped: (tail) => seen.push(["skipped", tail]),
  });
  for (const chunk of chunks) reader.push(chunk);
  reader.end();
  return seen;
}

export const lines: Target = {
  name: "lines",
  run(random, note) {
    const isLong = random.oneIn(8);
    const line = (): string =>
      random
        .text()
        .replace(/[\r\n]/g, "")
        .repeat(isLong ? random.below(2000) : 1);
    const text = random.list(0, 5, () => line() + random.pick(["\n", "\r\n", "\r", ""])).join("");
    const bytes = bytesOf(random, text);
    const rows = note("latin1", bytes.toString("latin1"))
      .split("\n")
      .map((row) => Buffer.from(row, "latin1"));
    const nearARow = Math.max(1, random.pick(rows).length - random.below(4));
    const limit = note("limit", random.pick([nearARow, nearARow, 1 + random.below(20), 1e6]));
    const chunks = random.chunks(bytes);
    note("chunks", chunks.map(({ length }) => length).join());

    const seen = readLines(chunks, limit);
    for (const [index, row] of rows.entries()) {
      const isEnded = index < rows.length - 1;
      if (row.length <= limit) {
        if (isEnded || row.length > 0)
          assert.deepEqual(seen.shift(), ["line", String(row).replace(/\r$/, "")]);
        continue;
      }
      // The two ends of a line that is too long say whom to answer. Either may cut a character.
      const [kind, head = ""] = seen.shift() ?? [];
      assert.equal(kind, "oversize");
      assert(String(row).startsWith(head.slice(0, -1)), `The line does not start with ${head}`);
      assert(Buffer.byteLength(head) >= Math.min(limit, EDGE), `The head is only ${head}`);
      if (isEnded) assert.deepEqual(seen.shift(), ["skipped", String(row.subarray(-EDGE))]);
    }
    assert.deepEqual(seen, []);
    if (random.oneIn(200))
      expectLinear(random, note, text, (grown) => readLines(trickled(grown), 1e6), 512_000);
  },
};

/** The HTML standard's "interpreting an event stream", on a whole stream. */
function modelEvents(stream: string): SseEvent[] {
  const events: SseEvent[] = [];
  let event: SseEvent = {};
  for (const line of stream
    .replace(/^\ufeff/, "")
    .split(/\r\n|\r|\n/)
    .slice(0, -1)) {
    const [, name, value = ""] = /^([^:]*)(?:: ?(.*))?$/s.exec(line)!;
    if (name === "data") event.data = "data" in event ? `${event.data}\n${value}` : value;
    if (name === "event" || (name === "id" && !value.includes("\0"))) event[name] = value;
    if (name === "retry" && /^[0-9]+$/.test(value)) event.retry = Number(value);
    if (line !== "") continue;
    if (Object.keys(event).length > 0) events.push(event);
    event = {};
  }
  return events;
}

function readEvents(chunks: Uint8Array[], limit = 1e6): (SseEvent | "oversize")[] {
  const seen: (SseEvent | "oversize")[] = [];
  const reader = new SseReader(limit, {
    event: (event) => seen.push(event),
    oversize: () => seen.push("oversize"),
  });
  for (const chunk of chunks) reader.push(chunk);
  return seen;
}

export const sse: Target = {
  name: "sse",
  run(random, note) {
    const events = note(
      "events",
      random.list(1, 3, (index) => ({
        event: "message",
        id: String(index),
        retry: random.below(9999),
        data: JSON.stringify(random.json()),
      })),
    );
    const written = events.map(formatSse).join("");
    assert.deepEqual(readEvents(random.chunks(Buffer.from(written))), events);

    const text = random.oneIn(2)
      ? random.mutateText(written, SSE_WORDS)
      : random.text(SSE_WORDS, 40);
    const bytes = bytesOf(random, random.pick(["", "", "\ufeff"]) + text);
    note("latin1", bytes.toString("latin1"));
    const chunks = random.chunks(bytes);
    note("chunks", chunks.map(({ length }) => length).join());
    assert.deepEqual(readEvents(chunks), modelEvents(String(bytes)));

    const limit = note("limit", 1 + random.below(30));
    const limited = readEvents(chunks, limit);
    assert.deepEqual(limited, readEvents([bytes], limit));
    for (const event of limited) assert(event === "oversize" || (event.data ?? "").length <= limit);
    if (!limited.includes("oversize")) assert.deepEqual(limited, modelEvents(String(bytes)));
    if (random.oneIn(200))
      expectLinear(random, note, text, (grown) => readEvents(trickled(grown)), 512_000);
  },
};
