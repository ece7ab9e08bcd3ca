// URI templates. Matching an expanded template gives its values back, and the syntax is RFC 6570's.
// Spec: https://www.rfc-editor.org/rfc/rfc6570
import assert from "node:assert/strict";
import fc, { type Arbitrary } from "fast-check";
import { matchableParts, matchTemplate } from "../../src/schema/uri-match.js";
import { expandTemplate, parseTemplate } from "../../src/schema/uri-template.js";
import { awkwardText, listOf, record, sometimes, weighted, wellFormed } from "./arbitraries.js";
import { expectLinear, repetition } from "./linear-time.js";
import { editText, textEdits } from "./mutations.js";
import { defineTarget } from "./target.js";

const VARSPEC = String.raw`(\w|%[\da-f]{2})+(\.(\w|%[\da-f]{2})+)*(\*|:[1-9]\d{0,3})?`;
const GRAMMAR = new RegExp(String.raw`^([^{}]|\{[+#./;?&]?${VARSPEC}(,${VARSPEC})*\})*$`, "i");
const WORDS = [..."{}+#./;?&*:,=%", "%41", "a", ":3", "{b}"];

const match = (template: string, uri: string): ReturnType<typeof matchTemplate> =>
  matchTemplate(matchableParts(parseTemplate(template)), uri);

/** Literal text, or an expression with a value for each of its variables. */
type Part = string | { operator: string; values: unknown[] };

const word = awkwardText().map((text) => wellFormed(`w${text}`));
const wordWithout = (mark: string) => word.map((text) => text.replaceAll(mark, ""));
const words = listOf(word, 1, 3);
const namedValues = listOf(fc.oneof(fc.constantFrom(undefined, ""), word, words), 1, 3);
const expression = (operator: string, values: Arbitrary<unknown[]>): Arbitrary<Part> =>
  record({ operator: fc.constant(operator), values });

const segment = weighted<Part[]>(
  [1, fc.tuple(expression("", words))],
  [1, fc.tuple(fc.constant("x"), expression("/", words))],
  [1, fc.tuple(fc.constant("x"), expression("/", fc.tuple(words)))],
  [1, fc.tuple(fc.constant("x"), expression(";", namedValues))],
  [1, fc.tuple(expression("", fc.tuple(word)), expression(".", fc.tuple(wordWithout("."))))],
);
const ending = weighted<Part[]>(
  [1, fc.constant([])],
  [1, fc.tuple(expression("?", namedValues))],
  [1, fc.tuple(expression("?", namedValues), expression("&", namedValues))],
  [1, fc.tuple(fc.constant("/"), expression("+", fc.tuple(wordWithout("%"))))],
  [1, fc.tuple(expression("#", fc.tuple(wordWithout("%"))))],
);

/** A template that can be read in only one way, and values for it. */
const unambiguous = fc
  .tuple(listOf(segment, 1, 3), fc.constantFrom("/@/", "/退!/"), ending)
  .map(([segments, separator, last]) => {
    const values: Record<string, unknown> = {};
    let count = 0;
    function variable(value: unknown): string {
      const name = `v${count++}`;
      if (value !== undefined) values[name] = value;
      return Array.isArray(value) ? `${name}*` : name;
    }
    const writePart = (part: Part): string =>
      typeof part === "string" ? part : `{${part.operator}${part.values.map(variable).join()}}`;
    const write = (parts: Part[]): string => parts.map(writePart).join("");
    return { template: `kb://${segments.map(write).join(separator)}/!${write(last)}`, values };
  });

export const templates = defineTarget({
  name: "templates",
  input: record({
    valid: unambiguous,
    uriEdits: textEdits(WORDS),
    templateEdits: textEdits(WORDS),
    repeatDamaged: sometimes(100, repetition),
    repeatValid: sometimes(100, repetition),
  }),
  check(
    { valid: { template, values }, uriEdits, templateEdits, repeatDamaged, repeatValid },
    note,
  ) {
    const uri = note("uri", expandTemplate(template, values));
    assert.match(uri, /^([\w.~:/?#[\]@!$&'()*+,;=-]|%[\dA-F]{2})*$/);
    assert.deepEqual(match(template, uri), values);
    assert.equal(match(template, `x${uri}`), undefined);

    // The values that are read from a damaged URI must survive being expanded and matched again.
    const damagedUri = note("damagedUri", editText(uri, uriEdits));
    const found = match(template, damagedUri);
    if (found && !/\{[+#.]/.test(template) && !JSON.stringify(found).includes('":{'))
      assert.deepEqual(match(template, expandTemplate(template, found)), found);

    const damaged = note("damagedTemplate", editText(template, templateEdits));
    if (!GRAMMAR.test(damaged)) return assert.throws(() => parseTemplate(damaged), SyntaxError);
    match(damaged, damagedUri);
    if (repeatDamaged)
      expectLinear(repeatDamaged, note, damagedUri, (long) => match(damaged, long));
    if (repeatValid) expectLinear(repeatValid, note, uri, (long) => match(template, long));
  },
});
