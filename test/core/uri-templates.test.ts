import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { matchableParts, matchTemplate } from "../../src/schema/uri-match.js";
import { expandTemplate, parseTemplate } from "../../src/schema/uri-template.js";
import { seeded } from "./support.js";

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
  const random = seeded(7);
  const marks = [..."aZ0 /?#&=%,;:+é退😀"];
  const word = () => random.pick(marks) + random.many(5, () => random.pick(marks)).join("");
  const templates = [
    "x://{a}/{b}",
    "x://r{/a,b}",
    "x://{a}{?b}",
    "x://r{?a}{&b}",
    "x://r{;a,b}",
    "x://{a,b}",
  ];
  for (let run = 0; run < 3000; run++) {
    const template = random.pick(templates);
    const variables = { a: word(), b: word() };
    expect(match(template, expandTemplate(template, variables)), template).toEqual(variables);
  }
  for (let run = 0; run < 500; run++) {
    const variables = { path: [word(), ...random.many(3, word)], tag: [word(), word()] };
    expect(
      match("x://r{/path*}{?tag*}", expandTemplate("x://r{/path*}{?tag*}", variables)),
    ).toEqual(variables);
  }
});

test("a URI that would make a regular expression backtrack for ever is refused", () => {
  expect(match("x://{+a}-{+b}-{+c}-{+d}-{+e}!", `x://${"-".repeat(200_000)}`)).toBeUndefined();
});
