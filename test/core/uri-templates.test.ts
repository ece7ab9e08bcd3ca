import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listOf, record, stringOf } from "../../bench/fuzz/arbitraries.js";
import { matchableParts, matchTemplate } from "../../src/schema/uri-match.js";
import { expandTemplate, parseTemplate } from "../../src/schema/uri-template.js";

const folder = process.env.URI_TEMPLATE_TESTS_DIR;
const match = (template, uri) => matchTemplate(matchableParts(parseTemplate(template)), uri);

function casesOf(...files) {
  return files
    .flatMap((file) => Object.values(JSON.parse(readFileSync(`${folder}/${file}.json`, "utf8"))))
    .flatMap(({ variables, testcases }) =>
      testcases.map(([template, expected]) => ({
        template,
        variables,
        expected: [expected].flat(),
      })),
    );
}

describe.skipIf(!folder)("the public RFC 6570 test files", () => {
  test("valid templates expand as they say", () => {
    const cases = casesOf("spec-examples", "extended-tests");
    expect(cases.length).toBeGreaterThan(100);
    for (const { template, variables, expected } of cases)
      expect(expected, template).toContain(expandTemplate(template, variables));
  });

  test("invalid templates are refused", () => {
    const cases = casesOf("negative-tests");
    expect(cases.length).toBeGreaterThan(20);
    for (const { template, variables } of cases)
      expect(() => expandTemplate(template, variables), template).toThrow();
  });

  test("every expansion matches its template", () => {
    for (const { template, expected } of casesOf("spec-examples", "extended-tests"))
      expect(match(template, expected[0]), `${template} ${expected[0]}`).toBeDefined();
  });
});

test("matching recovers the variables of unambiguous templates", () => {
  const word = stringOf([..."aZ0 /?#&=%,;:+é退😀"], 1, 6);
  const templates = [
    "x://{a}/{b}",
    "x://r{/a,b}",
    "x://{a}{?b}",
    "x://r{?a}{&b}",
    "x://r{;a,b}",
    "x://{a,b}",
  ];
  const expectRecovered = (template, variables) => {
    expect(match(template, expandTemplate(template, variables))).toEqual(variables);
  };
  const strings = record({ a: word, b: word });
  const plain = fc.property(fc.constantFrom(...templates), strings, expectRecovered);
  fc.assert(plain, { seed: 7, numRuns: 3000 });

  const lists = record({ path: listOf(word, 1, 4), tag: listOf(word, 2, 2) });
  const exploded = fc.property(fc.constant("x://r{/path*}{?tag*}"), lists, expectRecovered);
  fc.assert(exploded, { seed: 7, numRuns: 500 });
});

test("a URI that would make a regular expression backtrack for ever is refused", () => {
  expect(match("x://{+a}-{+b}-{+c}-{+d}-{+e}!", `x://${"-".repeat(200_000)}`)).toBeUndefined();
});
