import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PAGE, rulesPage } from "../../scripts/rules-doc.js";

test("docs/rules.md is what `npm run docs:rules` writes", async () => {
  expect(readFileSync(PAGE, "utf8")).toBe(await rulesPage());
});

test("docs/verdicts.md explains every rule that its table has as broken", () => {
  const [table, explanations] = readFileSync("docs/verdicts.md", "utf8").split("## The failures");
  const rules = new Set(table.match(/`[a-z]+\.[a-z-]+`/g));
  expect(rules.size).toBeGreaterThan(0);
  expect([...rules].filter((rule) => !explanations.includes(rule))).toEqual([]);
});
