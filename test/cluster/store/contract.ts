// What every store must do. `open` gives two handles on the same fresh data.
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "mcp-tenon";
import { beforeEach, expect, it, vi } from "vitest";

const LONG = 600_000;
const SHORT = 50;
const soon = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

export function storeContract(open: () => Promise<[Store, Store]>) {
  let a: Store, b: Store;
  const either = (index: number) => (index % 2 ? a : b);
  beforeEach(async () => {
    [a, b] = await open();
  });

  it("keeps any text under any key until it is deleted", async () => {
    const texts = ["", "007", "退款 🧾", "a\r\n$3\r\nSET\0", "x".repeat(2 ** 21)];
    for (const text of texts) await a.set(`k${text.slice(0, 20)}`, text, LONG);
    for (const text of texts) expect(await b.get(`k${text.slice(0, 20)}`)).toBe(text);
    await b.delete("k007");
    await b.delete("never set");
    expect(await a.get("k007")).toBeUndefined();
  });

  it("lets a value expire, unless it is touched", async () => {
    await Promise.all([a.set("kept", "1", 300), a.touch("kept", LONG), a.set("left", "2", 300)]);
    await soon(async () => expect(await b.get("left")).toBeUndefined());
    expect(await b.touch("kept", LONG)).toBe("1");
    expect(await b.touch("left", LONG)).toBeUndefined();
    expect(await b.get("left")).toBeUndefined();
  });

  it("lets exactly one of many swaps win", async () => {
    await a.set("k", "old", LONG);
    const won = await times(50, (index) => either(index).swap("k", "old", `${index}`));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await b.get("k")).toBe(`${won.indexOf(true)}`);
  });

  it("keeps the expiry through a swap, and swaps nothing into being", async () => {
    const [, swapped] = await Promise.all([a.set("k", "old", 300), a.swap("k", "old", "new")]);
    expect(swapped).toBe(true);
    await soon(async () => expect(await b.get("k")).toBeUndefined());
    expect(await a.swap("k", "", "again")).toBe(false);
  });

  it("gives each increment a count of its own", async () => {
    const results = await times(100, (index) => either(index).increment("n", LONG));
    expect(new Set(results.map(({ count }) => count)).size).toBe(100);
    const { count, remainingMs } = await a.increment("n", 10 * LONG);
    expect(count).toBe(101);
    expect(remainingMs).toBeGreaterThan(0);
    expect(remainingMs).toBeLessThanOrEqual(LONG);
  });

  it("starts a counter again after its window", async () => {
    await a.increment("n", SHORT);
    await soon(async () => expect((await b.increment("n", LONG)).count).toBe(1));
  });

  it("admits no more than the maximum, however many ask at once", async () => {
    const admitted = await times(50, (index) => either(index).admit("set", `${index}`, LONG, 7));
    expect(admitted.filter(Boolean)).toHaveLength(7);
    expect(await a.admit("set", "more", LONG, Infinity)).toBe(true);
  });

  it("frees the place of a member that has expired, and no other", async () => {
    await a.admit("set", "long", LONG, 2);
    await a.admit("set", "short", SHORT, 2);
    await sleep(2 * SHORT);
    expect(await b.admit("set", "next", LONG, 2)).toBe(true);
    expect(await b.admit("set", "too many", LONG, 2)).toBe(false);
  });

  it("gives a member of a set a new expiry, and frees its place at once for none", async () => {
    await Promise.all([a.admit("set", "renewed", 300, 2), a.admit("set", "renewed", LONG, 1e9)]);
    await a.admit("set", "shortened", LONG, 2);
    expect(await a.admit("set", "shortened", 300, 2)).toBe(true);
    await soon(async () => expect(await b.admit("set", "third", LONG, 2)).toBe(true));
    expect(await b.admit("set", "fourth", LONG, 2)).toBe(false);
    expect(await a.admit("set", "renewed", 0, Infinity)).toBe(true);
    expect(await a.admit("set", "never in", 0, Infinity)).toBe(true);
    expect(await b.admit("set", "fourth", LONG, 2)).toBe(true);
    expect(await b.admit("set", "fifth", LONG, 2)).toBe(false);
  });

  it("keeps the end of a log in order, until it expires", async () => {
    await times(10, (index) => a.append("log", `${index}`, LONG, 3));
    await a.append("log", "10", LONG, Infinity);
    expect(await b.entries("log")).toEqual(["7", "8", "9", "10"]);
    await a.append("log", "11", SHORT, 3);
    await soon(async () => expect(await b.entries("log")).toEqual([]));
  });

  it("keeps less of a log whose entries are large, but always the last", async () => {
    const large = (mark: string, MiB: number) => mark.repeat(MiB * 2 ** 20);
    const marks = async () => (await b.entries("log")).map((entry) => entry[0]).join("");
    for (const mark of "abcd") await a.append("log", large(mark, 5), LONG, 100);
    expect(await marks()).toBe("bcd");
    await a.append("log", large("e", 17), LONG, 100);
    expect(await marks()).toBe("e");
  });

  it("publishes in order to every subscriber of the channel, its own included", async () => {
    const received = { a: [] as string[], b: [] as string[], other: [] as string[] };
    await a.subscribe("news", (text) => received.a.push(text));
    await b.subscribe("news", (text) => received.b.push(text));
    await b.subscribe("new*", (text) => received.other.push(text));
    const sent = Array.from({ length: 200 }, (_, index) => `消息 ${index}`);
    await Promise.all(sent.map((text) => a.publish("news", text)));
    await soon(() => expect(received).toEqual({ a: sent, b: sent, other: [] }));
  });

  it("ends only the subscription that was left, even with the same listener", async () => {
    const received: string[] = [];
    const listener = (text: string) => void received.push(text);
    const [leave] = await times(2, () => b.subscribe("news", listener));
    leave!();
    leave!();
    await a.publish("news", "one");
    await a.publish("news", "two");
    await soon(() => expect(received).toEqual(["one", "two"]));
  });

  it("is live for a subscriber that comes just as the last one leaves", async () => {
    let leave = () => {};
    for (let round = 0; round < 20; round++) {
      const received = vi.fn();
      leave();
      leave = await b.subscribe("news", received);
      await a.publish("news", `${round}`);
      await soon(() => expect(received.mock.calls).toEqual([[`${round}`]]));
    }
  });
}
