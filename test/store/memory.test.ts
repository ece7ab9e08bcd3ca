import { describe, expect, it } from "vitest";
import { memoryStore } from "../../src/store/memory.js";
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
});
