import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  chunkSizesUpTo,
  listOf,
  record,
  splitBytes,
  stringOf,
} from "../../bench/fuzz/arbitraries.js";
import { LineReader } from "../../src/transports/lines.js";
import { formatSse, SseReader } from "../../src/transports/sse.js";
import { text } from "./arbitraries.js";

function linesOf(chunks, limit = 1e6) {
  const seen = [];
  const reader = new LineReader(limit, {
    line: (line) => seen.push(line),
    oversize: () => seen.push(null),
  });
  for (const chunk of chunks) reader.push(chunk);
  reader.end();
  return seen;
}

function eventsOf(chunks, limit = 1e6) {
  const seen = [];
  const reader = new SseReader(limit, {
    event: (event) => seen.push(event),
    oversize: () => seen.push(null),
  });
  for (const chunk of chunks) reader.push(chunk);
  return seen;
}

const chunkSizes = chunkSizesUpTo(2, 39);
const bytes = (text) => new TextEncoder().encode(text);

describe("lines", () => {
  test("text survives any split, with LF or CRLF, and raw U+2028 ends nothing", () => {
    const line = record({ text: text(20), end: fc.constantFrom("\n", "\r\n") });
    const property = fc.property(listOf(line, 0, 6), chunkSizes, (lines, sizes) => {
      const stream = bytes(lines.map(({ text, end }) => text + end).join(""));
      expect(linesOf(splitBytes(stream, sizes))).toEqual(lines.map(({ text }) => text));
    });
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });

  test("any bytes give the same lines however they are split, and only long lines are lost", () => {
    const byte = fc.constantFrom(97, 98, 10, 13, 0xe9, 0x80, 255);
    const property = fc.property(listOf(byte, 0, 120), chunkSizes, (values, sizes) => {
      const stream = Buffer.from(values);
      const lines = linesOf(splitBytes(stream, sizes), 12);
      expect(lines).toEqual(linesOf([stream], 12));
      const lengths = stream
        .toString("latin1")
        .split("\n")
        .map((line) => line.length);
      expect(lines.filter((line) => line === null).length).toBe(
        lengths.filter((n) => n > 12).length,
      );
    });
    fc.assert(property, { seed: 4, numRuns: 2000 });
  });

  test("a last line with no line end counts", () => {
    expect(linesOf([bytes("a\nb")])).toEqual(["a", "b"]);
  });
});

describe("event streams", () => {
  test("events survive any split and any line end", () => {
    const input = record({
      events: listOf(record({ id: text(), data: text(20) }), 0, 4),
      lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
      byteOrderMark: fc.constantFrom("", "\uFEFF"),
      sizes: chunkSizes,
    });
    const property = fc.property(input, ({ events, lineEnd, byteOrderMark, sizes }) => {
      const written = events.map((event) => `: comment\n${formatSse(event)}`).join("");
      const stream = bytes(byteOrderMark + written.replaceAll("\n", lineEnd));
      expect(eventsOf(splitBytes(stream, sizes))).toEqual(events);
    });
    fc.assert(property, { seed: 5, numRuns: 1000 });
  });

  test("any text gives the same events however it is split", () => {
    const words = ["data", "id", "retry", "event", ":", " ", "\n", "\n", "\r", "7", "é", "\0"];
    const property = fc.property(stringOf(words, 0, 60), chunkSizes, (text, sizes) => {
      const stream = bytes(text);
      expect(eventsOf(splitBytes(stream, sizes), 16)).toEqual(eventsOf([stream], 16));
    });
    fc.assert(property, { seed: 6, numRuns: 2000 });
  });

  test("data lines are joined, and an oversize event costs only itself", () => {
    const stream = `data: a\ndata:b\n\ndata: ${"x".repeat(99)}\n\nretry: 5\n\ndata: unfinished`;
    expect(eventsOf([bytes(stream)], 20)).toEqual([{ data: "a\nb" }, null, { retry: 5 }]);
  });
});
