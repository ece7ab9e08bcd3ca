import { expect, test } from "vitest";
import { matchableParts, matchTemplate } from "../../src/schema/uri-match.js";
import { parseTemplate } from "../../src/schema/uri-template.js";

test("an exploded query may have a name that objects use", () => {
  const parts = matchableParts(parseTemplate("kb://faq{?filter*}"));
  expect(matchTemplate(parts, "kb://faq?toString=1")).toEqual({ filter: { toString: "1" } });
});

test.each([
  ["kb://{a}/x{/a*}", "kb://red/x/red", { a: ["red"] }],
  ["kb://{a:1}/x{/a*}", "kb://r/x/red", { a: ["red"] }],
  ["kb://{a}/x{/a*}", "kb://red/x/blue", undefined],
])("a variable may stand both plain and exploded: %s, %s", (template, uri, values) => {
  expect(matchTemplate(matchableParts(parseTemplate(template)), uri)).toEqual(values);
});

test.each([
  ["kb://faq&page=2", { topic: "faq", page: "2" }],
  ["kb://faq?page=2", { topic: "faq", page: "2" }],
  ["kb://q&a", { topic: "q&a" }],
  ["kb://faq?other=2", undefined],
])("a query whose first expression is left out is matched: %s", (uri, values) => {
  const parts = matchableParts(parseTemplate("kb://{topic}{?lang}{&page}"));
  expect(matchTemplate(parts, uri)).toEqual(values);
});
