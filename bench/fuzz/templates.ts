// URI templates: what is expanded is matched again, and the syntax is that of RFC 6570.
import assert from "node:assert/strict";
import { matchableParts, matchTemplate } from "../../src/schema/uri-match.js";
import { expandTemplate, parseTemplate } from "../../src/schema/uri-template.js";
import type { Random } from "./random.js";
import { expectLinear, type Target } from "./target.js";

const VARSPEC = String.raw`(\w|%[\da-f]{2})+(\.(\w|%[\da-f]{2})+)*(\*|:[1-9]\d{0,3})?`;
const GRAMMAR = new RegExp(String.raw`^([^{}]|\{[+#./;?&]?${VARSPEC}(,${VARSPEC})*\})*$`, "i");
const WORDS = [..."{}+#./;?&*:,=%", "%41", "a", ":3", "{b}"];

const match = (template: string, uri: string): ReturnType<typeof matchTemplate> =>
  matchTemplate(matchableParts(parseTemplate(template)), uri);

/** A template that can be read in only one way, and values for it. */
function unambiguous(random: Random): { template: string; values: Record<string, unknown> } {
  const values: Record<string, unknown> = {};
  let count = 0;
  const word = (): string => String(Buffer.from(`w${random.text()}`));
  function variable(value: unknown): string {
    const name = `v${count++}`;
    if (value !== undefined) values[name] = value;
    return Array.isArray(value) ? `${name}*` : name;
  }
  const some = (make: () => unknown): string => random.list(1, 3, () => variable(make())).join();
  const named = (): unknown => random.pick([undefined, "", word(), random.list(1, 3, word)]);
  const pieces = [
    () => `{${some(word)}}`,
    () => `x{/${some(word)}}`,
    () => `x{/${variable(random.list(1, 3, word))}}`,
    () => `x{;${some(named)}}`,
    () => `{${variable(word())}}{.${variable(word().replaceAll(".", ""))}}`,
  ];
  const endings = [
    () => "",
    () => `{?${some(named)}}`,
    () => `{?${some(named)}}{&${some(named)}}`,
    () => `/{+${variable(word().replaceAll("%", ""))}}`,
    () => `{#${variable(word().replaceAll("%", ""))}}`,
  ];
  const path = random.list(1, 3, () => random.pick(pieces)()).join(random.pick(["/@/", "/退!/"]));
  return { template: `kb://${path}/!${random.pick(endings)()}`, values };
}

export const templates: Target = {
  name: "templates",
  run(random, note) {
    const { template, values } = note("case", unambiguous(random));
    const uri = note("uri", expandTemplate(template, values));
    assert.match(uri, /^([\w.~:/?#[\]@!$&'()*+,;=-]|%[\dA-F]{2})*$/);
    assert.deepEqual(match(template, uri), values);
    assert.equal(match(template, `x${uri}`), undefined);

    // Whatever a damaged URI is taken to say, it says the same once it is written out properly.
    const damaged = note("damaged", random.mutateText(uri, WORDS));
    const found = match(template, damaged);
    if (found && !/\{[+#.]/.test(template) && !JSON.stringify(found).includes('":{'))
      assert.deepEqual(match(template, expandTemplate(template, found)), found);

    const mutated = note("mutated", random.mutateText(template, WORDS));
    if (!GRAMMAR.test(mutated)) return assert.throws(() => parseTemplate(mutated), SyntaxError);
    match(mutated, damaged);
    if (random.oneIn(100)) expectLinear(random, note, damaged, (grown) => match(mutated, grown));
    if (random.oneIn(100)) expectLinear(random, note, uri, (grown) => match(template, grown));
  },
};
