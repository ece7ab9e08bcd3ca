import { describe, expect, it, onTestFinished, vi } from "vitest";
import { heldBytes } from "../../http/memory.js";
import { memoryStore } from "../../../src/cluster/memory.js";
import { storeContract } from "./contract.js";

describe("the memory store", () => {
  storeContract(async () => {
    const store = memoryStore();
    return [store, store];
  });

  it("lets the oldest logs give way when all of them together grow large", async () => {
    const store = memoryStore();
    for (let index = 0; index < 40; index++)
      await store.append(`log ${index}`, "x".repeat(2 ** 20), 600_000, 10);
    expect(await store.entries("log 0")).toHaveLength(0);
    expect(await store.entries("log 39")).toHaveLength(1);
  });

  it("counts two bytes for a character that takes two", async () => {
    const store = memoryStore();
    for (const mark of "甲乙丙") await store.append("log", mark.repeat(3 * 2 ** 20), 600_000, 10);
    expect((await store.entries("log")).map((entry) => entry[0])).toEqual(["乙", "丙"]);
  });

  it("keeps a huge entry while other logs are written", async () => {
    const store = memoryStore();
    await store.append("huge", "x".repeat(20 * 2 ** 20), 600_000, 10);
    await store.append("small", "x", 600_000, 10);
    expect((await store.entries("huge")).length).toBe(1);
  });

  it("frees what has expired although it is never used again", async () => {
    const store = memoryStore();
    const before = heldBytes();
    await store.set("long", "kept", 600_000);
    await store.set("value", Buffer.alloc(2 ** 25, "v").toString(), 50);
    await store.append("log", Buffer.alloc(2 ** 25, "l").toString(), 200, 1);
    await expect.poll(() => heldBytes() - before, { timeout: 20_000 }).toBeLessThan(2 ** 23);
    expect(await store.get("long")).toBe("kept");
  });

  it("lets each of many values expire at its own time", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const store = memoryStore();
    const lives = new Map<string, number>();
    for (let step = 0; step < 1000; step++) {
      const [key, life] = [`${(step * 7) % 300}`, 1 + ((step * 7919) % 100)];
      if (step % 5 === 0) await store.delete(key).then(() => lives.set(key, 0));
      else await store.set(key, "v", life).then(() => lives.set(key, life));
    }
    for (let now = 0; now <= 100; now++, vi.advanceTimersByTime(1))
      for (const [key, life] of lives) expect(Boolean(await store.get(key))).toBe(life > now);
  });

  it("refuses a member of a full set without looking at the others", async () => {
    const store = memoryStore();
    for (let member = 0; member < 1000; member++) await store.admit("set", `${member}`, 6e5, 1000);
    const clock = vi.spyOn(Date, "now");
    onTestFinished(() => clock.mockRestore());
    expect(await store.admit("set", "more", 6e5, 1000)).toBe(false);
    expect(clock.mock.calls.length).toBeLessThan(10);
  });
});
