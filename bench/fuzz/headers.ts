// Headers. The library and the checker each have a reader of their own, and both are tried.
import assert from "node:assert/strict";
import { readChallenge, writeChallenge } from "../../src/auth/challenge.js";
import { bearerChallenge } from "../../src/conformance/challenge.js";
import { mirrorFlaw } from "../../src/conformance/mirrored-headers.js";
import { headerParametersOf } from "../../src/schema/subschemas.js";
import { mcpHeaders, validateMcpHeaders } from "../../src/transports/http/mcp-headers.js";
import type { Random } from "./random.js";
import { expectLinear, type Target } from "./target.js";

const method = "tools/call";
const marked = (type: string, name: string): object => ({ type, "x-mcp-header": name });
const inputSchema = {
  properties: {
    text: marked("string", "Text"),
    inner: { properties: { count: marked("integer", "Count"), flag: marked("boolean", "Flag") } },
  },
};
const MARKS = headerParametersOf(inputSchema);
const WORDS = ["=?base64?", "?=", "YQ==", "w6k=", "=", " ", "0", ".0", "true", "a"];

export const mirrored: Target = {
  name: "mirrored",
  run(random, note) {
    const word = (): string => String(Buffer.from(random.text(WORDS, 4)));
    const inner = {
      count: random.pick([0, -3, 42, 2 ** 53 - 1, null]),
      flag: random.pick([true, false, undefined]),
    };
    const params = note("params", { name: word(), arguments: { text: word(), inner } });
    function accepts(headers: Record<string, string>, body = params): boolean {
      try {
        validateMcpHeaders({ header: (name) => headers[name] }, method, body, MARKS);
        return true;
      } catch (error) {
        assert.equal((error as { code?: number }).code, -32020);
        return false;
      }
    }
    const flaw = (headers: Record<string, string>): string | undefined =>
      mirrorFlaw(headers, { method, params }, { inputSchema });

    // `Headers` trims and refuses values as the wire does.
    const sent = note("sent", Object.fromEntries(new Headers(mcpHeaders(method, params, MARKS))));
    assert(accepts(sent), "The server refuses what the client sends.");
    assert.equal(flaw(sent), undefined);
    const other = note("other", String(Buffer.from(random.mutateText(params.name, WORDS))));
    assert.equal(accepts(sent, { ...params, name: other }), other === params.name);

    const name = random.pick([...Object.keys(sent), "mcp-param-count", "mcp-param-flag"]);
    const value = random.mutateText(sent[name] ?? "", WORDS);
    const changed = note("changed", { ...sent, [name]: value });
    if (accepts(changed)) assert.equal(flaw(changed), undefined);
    if (random.oneIn(50))
      expectLinear(random, note, value, (grown) => [
        accepts({ ...sent, [name]: grown }),
        flaw({ ...sent, [name]: grown }),
        mcpHeaders(method, { name: grown }, MARKS),
      ]);
  },
};

const NAMES = ["realm", "scope", "error", "error_description", "resource_metadata", "x-scope"];
const CHALLENGE_WORDS = [...'", =\\', "Bearer", "scope=", "Basic ", "https://a.test/b?c=d"];

/** One challenge in the grammar of RFC 9110, section 11, with the parameters that it means. */
function challenge(random: Random, scheme: string): { text: string; means: Map<string, string> } {
  const means = new Map<string, string>();
  if (scheme === "Negotiate")
    return { text: `${scheme} YWJj${random.pick(["", "=", "=="])}`, means };
  const space = (): string => random.pick(["", "", " ", "\t"]);
  const pairs = random
    .shuffled(NAMES)
    .slice(0, random.below(4))
    .map((name) => {
      const value = random.text(CHALLENGE_WORDS).replace(/[^ -~]/g, "");
      means.set(name, value);
      const written = /^[\w.-]+$/.test(value) && random.oneIn(2) ? value : JSON.stringify(value);
      return `${random.pick([name, name.toUpperCase()])}${space()}=${space()}${written}`;
    });
  return { text: `${scheme} ${pairs.join(`${space()},${space()}`)}`.trim(), means };
}

export const challenges: Target = {
  name: "challenges",
  run(random, note) {
    const bearer = challenge(random, random.pick(["Bearer", "bearer", "BEARER"]));
    assert.deepEqual(
      readChallenge(writeChallenge(note("parameters", Object.fromEntries(bearer.means)))),
      new Map([...bearer.means].filter(([, value]) => value !== "")),
    );
    const others = random.list(0, 2, () =>
      challenge(random, random.pick(["Basic", "DPoP", "Negotiate"])),
    );
    const all = random.shuffled(random.oneIn(5) ? others : [bearer, ...others]);
    const header = note("header", all.map(({ text }) => text).join(", "));
    const meant = all.includes(bearer) ? bearer.means : undefined;
    const readers = [
      readChallenge,
      (text: string) => bearerChallenge({ "www-authenticate": text }),
    ];
    const mutated = note("mutated", random.mutateText(header, CHALLENGE_WORDS));
    for (const read of readers) {
      assert.deepEqual(read(header), meant);
      if (read(mutated)) assert.match(mutated, /bearer/i);
      if (random.oneIn(50)) expectLinear(random, note, mutated, read);
    }
  },
};
