// A step of `once` runs once, and is never skipped in silence.
import { ToolError } from "mcp-tenon";
import { describe, expect, test, vi } from "vitest";
import { ERAS, form, textOf } from "../core/support.js";
import { toolOf } from "./support.js";

const callbacks = { elicit: () => ({ action: "accept", content: {} }) };

describe.each(ERAS)("under %s", (revision) => {
  const run = async (handler, options = {}) =>
    (await toolOf(options, (_, context) => handler(context), revision, callbacks)).call();

  test.each([
    ["in turn", async (step) => [await step(), await step()]],
    ["at once", (step) => Promise.all([step(), step()])],
  ])("a key that is used twice %s is named", async (_, twice) => {
    const pay = vi.fn(() => "paid");
    const result = await run(({ once }) => twice(() => once("pay", pay)));
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining('"pay"')]);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  test.each([
    [Object.assign(new Error("Declined."), { code: "card" }), "Declined. card false"],
    [new ToolError("Declined."), "Declined. undefined true"],
  ])("a step that throws is not run again after a question (%#)", async (error, expected) => {
    const pay = vi.fn(() => Promise.reject(error));
    const result = await run(async ({ once, elicit }) => {
      const caught = await once("pay", pay).catch((thrown) => thrown);
      await elicit("other", form("Another card?"));
      return `${caught.message} ${caught.code} ${caught instanceof ToolError}`;
    });
    expect(textOf(result)).toBe(expected);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  test("a step's numbers keep their types", async () => {
    const value = { ns: 1_798_600_000_123_456_800, cents: [500n, 5, 2n ** 70n] };
    const seen = [];
    await run(async ({ once, elicit }) => {
      seen.push(await once("a", () => value));
      await elicit("b", form("?"));
    });
    expect(seen).toEqual([value, value]);
  });

  test("a value that the journal would empty is named", async () => {
    const result = await run(({ once }) => once("rates", () => ({ all: new Map([["a", 1]]) })));
    expect([result.isError, textOf(result)]).toEqual([
      true,
      expect.stringContaining('"rates.all"'),
    ]);
  });

  test("a task's prepare and its handler may share a step, but not only its key", async () => {
    const quote = vi.fn(() => 12);
    const shared = ({ once }) => once("quote", () => quote());
    const task = { prepare: (_, context) => shared(context) };
    expect(textOf(await run(shared, { task }))).toBe("12");
    expect(quote).toHaveBeenCalledTimes(1);
    expect(textOf(await run(({ once }) => once("quote", () => 13), { task }))).toContain('"quote"');
  });
});
