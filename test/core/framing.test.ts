import { describe, expect, test } from "vitest";
import { LineReader } from "../../src/transports/lines.js";
import { formatSse, SseReader } from "../../src/transports/sse.js";
import { seeded } from "./support.js";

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

const bytes = (text) => new TextEncoder().encode(text);

describe("lines", () => {
  test("text survives any split, with LF or CRLF, and raw U+2028 ends nothing", () => {
    const random = seeded(3);
    for (let run = 0; run < 1000; run++) {
      const lines = random.many(6, () => random.text(20));
      const stream = lines.map((line) => line + random.pick(["\n", "\r\n"])).join("");
      expect(linesOf(random.split(bytes(stream)))).toEqual(lines);
    }
  });

  test("any bytes give the same lines however they are split, and only long lines are lost", () => {
    const random = seeded(4);
    for (let run = 0; run < 2000; run++) {
      const stream = Buffer.from(
        random.many(120, () => random.pick([10, 13, 97, 98, 0xe9, 0x80, 255])),
      );
      const lines = linesOf(random.split(stream), 12);
      expect(lines).toEqual(linesOf([stream], 12));
      const lengths = stream
        .toString("latin1")
        .split("\n")
        .map((line) => line.length);
      expect(lines.filter((line) => line === null).length).toBe(
        lengths.filter((n) => n > 12).length,
      );
    }
  });

  test("a last line with no line end counts", () => {
    expect(linesOf([bytes("a\nb")])).toEqual(["a", "b"]);
  });
});

describe("event streams", () => {
  test("events survive any split and any line end", () => {
    const random = seeded(5);
    for (let run = 0; run < 1000; run++) {
      const events = random.many(4, () => ({ id: random.text(), data: random.text(20) }));
      const stream = events.map((event) => `: comment\n${formatSse(event)}`).join("");
      const ended = stream.replaceAll("\n", random.pick(["\n", "\r\n", "\r"]));
      expect(eventsOf(random.split(bytes(random.pick(["", "\uFEFF"]) + ended)))).toEqual(events);
    }
  });

  test("any text gives the same events however it is split", () => {
    const random = seeded(6);
    const words = ["data", "id", "retry", "event", ":", " ", "\n", "\n", "\r", "7", "é", "\0"];
    for (let run = 0; run < 2000; run++) {
      const stream = bytes(random.many(60, () => random.pick(words)).join(""));
      expect(eventsOf(random.split(stream), 16)).toEqual(eventsOf([stream], 16));
    }
  });

  test("data lines are joined, and an oversize event costs only itself", () => {
    const stream = `data: a\ndata:b\n\ndata: ${"x".repeat(99)}\n\nretry: 5\n\ndata: unfinished`;
    expect(eventsOf([bytes(stream)], 20)).toEqual([{ data: "a\nb" }, null, { retry: 5 }]);
  });
});
