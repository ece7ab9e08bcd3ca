// The `Mcp-*` headers and `WWW-Authenticate`. The library and the checker each have a reader of
// their own, and both are tried.
import assert from "node:assert/strict";
import fc from "fast-check";
import { readChallenge, writeChallenge } from "../../src/auth/challenge.js";
import { bearerChallenge } from "../../src/conformance/challenge.js";
import { mirrorFlaw } from "../../src/conformance/mirrored-headers.js";
import { headerParametersOf } from "../../src/schema/subschemas.js";
import { mcpHeaders, validateMcpHeaders } from "../../src/transports/http/mcp-headers.js";
import {
  awkwardText,
  itemAt,
  listOf,
  position,
  record,
  sometimes,
  weighted,
  wellFormed,
} from "./arbitraries.js";
import { expectLinear, repetition } from "./linear-time.js";
import { editText, textEdits } from "./mutations.js";
import { defineTarget } from "./target.js";

const method = "tools/call";
const inHeader = (type: string, name: string): object => ({ type, "x-mcp-header": name });
const inputSchema = {
  properties: {
    text: inHeader("string", "Text"),
    inner: {
      properties: { count: inHeader("integer", "Count"), flag: inHeader("boolean", "Flag") },
    },
  },
};
const PARAMETERS = headerParametersOf(inputSchema);
const WORDS = ["=?base64?", "?=", "YQ==", "w6k=", "=", " ", "0", ".0", "true", "a"];

const word = awkwardText(WORDS, 4).map(wellFormed);
const inner = record({
  count: fc.constantFrom(0, -3, 42, 2 ** 53 - 1, null),
  flag: fc.constantFrom(true, false, undefined),
});

export const mcpHeaderReaders = defineTarget({
  name: "mirrored",
  input: record({
    params: record({ name: word, arguments: record({ text: word, inner }) }),
    nameEdits: textEdits(WORDS),
    header: position,
    headerEdits: textEdits(WORDS),
    repeat: sometimes(50, repetition),
  }),
  check({ params, nameEdits, header, headerEdits, repeat }, note) {
    function accepts(headers: Record<string, string>, body = params): boolean {
      try {
        validateMcpHeaders({ header: (name) => headers[name] }, method, body, PARAMETERS);
        return true;
      } catch (error) {
        assert.equal((error as { code?: number }).code, -32020);
        return false;
      }
    }
    const violation = (headers: Record<string, string>): string | undefined =>
      mirrorFlaw(headers, { method, params }, { inputSchema });

    // `Headers` trims and refuses values as the wire does.
    const sent = note(
      "sent",
      Object.fromEntries(new Headers(mcpHeaders(method, params, PARAMETERS))),
    );
    assert(accepts(sent), "The server refuses what the client sends.");
    assert.equal(violation(sent), undefined);
    const otherName = note("otherName", wellFormed(editText(params.name, nameEdits)));
    assert.equal(accepts(sent, { ...params, name: otherName }), otherName === params.name);

    const name = itemAt([...Object.keys(sent), "mcp-param-count", "mcp-param-flag"], header);
    const value = editText(sent[name] ?? "", headerEdits);
    const changed = note("changed", { ...sent, [name]: value });
    if (accepts(changed)) assert.equal(violation(changed), undefined);
    if (repeat)
      expectLinear(repeat, note, value, (long) => [
        accepts({ ...sent, [name]: long }),
        violation({ ...sent, [name]: long }),
        mcpHeaders(method, { name: long }, PARAMETERS),
      ]);
  },
});

const NAMES = ["realm", "scope", "error", "error_description", "resource_metadata", "x-scope"];
const CHALLENGE_WORDS = [...'", =\\', "Bearer", "scope=", "Basic ", "https://a.test/b?c=d"];

const space = fc.constantFrom("", "", " ", "\t");

/** A challenge in the grammar of RFC 9110, section 11, and the parameters that it stands for. */
interface Challenge {
  text: string;
  parameters: Map<string, string>;
}

const parameter = record({
  name: fc.constantFrom(...NAMES),
  value: awkwardText(CHALLENGE_WORDS).map((text) => text.replace(/[^ -~]/g, "")),
  isUpperCase: fc.boolean(),
  prefersToken: fc.boolean(),
  spaces: fc.tuple(space, space),
}).map(({ name, value, isUpperCase, prefersToken, spaces }) => {
  const written = prefersToken && /^[\w.-]+$/.test(value) ? value : JSON.stringify(value);
  return {
    name,
    value,
    text: (isUpperCase ? name.toUpperCase() : name) + spaces.join("=") + written,
  };
});

function challenge(...schemes: string[]): fc.Arbitrary<Challenge> {
  const parameters = fc.uniqueArray(parameter, { maxLength: 3, selector: ({ name }) => name });
  return fc
    .tuple(fc.constantFrom(...schemes), parameters, space, space)
    .map(([scheme, list, before, after]) => ({
      text: `${scheme} ${list.map(({ text }) => text).join(`${before},${after}`)}`.trim(),
      parameters: new Map(list.map(({ name, value }) => [name, value])),
    }));
}

const otherChallenge = weighted(
  [2, challenge("Basic", "DPoP").map(({ text }) => text)],
  [1, fc.constantFrom("", "=", "==").map((padding) => `Negotiate YWJj${padding}`)],
);

export const challenges = defineTarget({
  name: "challenges",
  input: record({
    bearer: challenge("Bearer", "bearer", "BEARER"),
    others: listOf(otherChallenge, 0, 2),
    /** Where the Bearer challenge stands among the others, unless it is left out. */
    bearerAt: fc.option(fc.nat(2), { freq: 5 }),
    edits: textEdits(CHALLENGE_WORDS),
    repeat: sometimes(50, repetition),
  }),
  check({ bearer, others, bearerAt, edits, repeat }, note) {
    assert.deepEqual(
      readChallenge(writeChallenge(Object.fromEntries(bearer.parameters))),
      new Map([...bearer.parameters].filter(([, value]) => value !== "")),
    );
    const all = bearerAt === null ? others : others.toSpliced(bearerAt, 0, bearer.text);
    const header = note("header", all.join(", "));
    const damaged = note("damaged", editText(header, edits));
    const readers = [
      readChallenge,
      (text: string) => bearerChallenge({ "www-authenticate": text }),
    ];
    for (const read of readers) {
      assert.deepEqual(read(header), bearerAt === null ? undefined : bearer.parameters);
      if (read(damaged)) assert.match(damaged, /bearer/i);
      if (repeat) expectLinear(repeat, note, damaged, read);
    }
  },
});
