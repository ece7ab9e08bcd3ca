// The checker's own shapes against the official schemas, on valid messages and on mutated ones.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { beforeAll, describe, expect, test } from "vitest";
import { pairTranscript } from "../../src/transcript/pair-transcript.js";
import { SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { shapesOf } from "../../src/conformance/shapes/methods.js";
import { inspect } from "../../src/conformance/shapes/shape.js";
import { mutants } from "./mutate.js";
import { checkModelServer } from "./subjects/index.js";

const { MCP_SPEC_DIR } = process.env;
const read = (...path) => JSON.parse(readFileSync(join(MCP_SPEC_DIR, "schema", ...path), "utf8"));

/** The demands that a JSON Schema makes. The others, such as base64, stand only in prose. */
const STRUCTURAL = ["shape", "result-type", "cache-hints"];

/** Where the official JSON Schema knowingly differs from the specification's text or TypeScript. */
const DIFFERENCES = [
  // The older schemas define `_meta` on every request, and lose it wherever one has its own params.
  /^\w+Request \/params\/_meta(\/progressToken)? = .*: we refuse$/,
  // A form may ask for a number, and the generated schema narrows the answer to an integer.
  /\/content\/name = 1\.5: we accept$/,
];

function official(revision) {
  const schema = read(revision, "schema.json");
  const home = schema.$defs ? "$defs" : "definitions";
  const ajv = new (schema.$defs ? Ajv2020 : Ajv)({
    strict: false,
    validateFormats: false,
    validateSchema: false,
  }).addSchema(schema, "mcp");
  const calls = new Map(
    Object.entries(schema[home]).map(([name, one]) => [one.properties?.method?.const, name]),
  );
  const resultOf = (method) => {
    const name = calls.get(method)?.replace(/Request$/, "Result");
    return schema[home][name] ? name : "Result";
  };
  return { calls, resultOf, validator: (name) => ajv.getSchema(`mcp#/${home}/${name}`) };
}

function disagreements(shape, validate, value, name) {
  const ours = (one) =>
    !inspect(shape, one, "").problems.some(({ topic }) => STRUCTURAL.includes(topic));
  const cases = [[value, "as it is"], ...mutants(value)].filter(
    ([, what]) => !/^\/(jsonrpc|id|method) /.test(what),
  );
  return cases
    .filter(([one]) => ours(one) !== validate(one))
    .map(([one, what]) => `${name} ${what}: we ${ours(one) ? "accept" : "refuse"}`)
    .filter((line) => !DIFFERENCES.some((known) => known.test(line)));
}

describe.skipIf(!MCP_SPEC_DIR)("the shapes agree with the official schema", () => {
  let sessions;
  beforeAll(async () => {
    const parts = [
      "event streams",
      "lists",
      "subscribe",
      "tool calls",
      "reads",
      "prompts",
      "unsubscribe",
      "log levels",
      "cancelled call",
    ];
    ({ sessions } = pairTranscript(
      (await checkModelServer("stdio", SPEC_REVISIONS, { calls: { grow: {} } }, { parts }))
        .transcript,
    ));
  });

  test.each(SPEC_REVISIONS)("of %s, on a whole conversation", (revision) => {
    const { calls, resultOf, validator } = official(revision);
    const shapes = shapesOf(revision);
    const samples = new Map();
    const messages = sessions
      .filter((one) => one.revision === revision)
      .flatMap((one) => one.messages);
    for (const { kind, method, body } of messages.filter(({ method }) => calls.has(method))) {
      const { result } = body;
      const outline =
        method + JSON.stringify(body, (_, one) => (typeof one === "object" ? one : 0));
      if (kind !== "response")
        samples.set(outline, [shapes.calls.get(method), calls.get(method), body]);
      else if (result && (result.resultType ?? "complete") === "complete") {
        samples.set(outline, [shapes.results.get(method), resultOf(method), result]);
      }
    }
    expect(samples.size).toBeGreaterThan(35);
    const found = [...samples.values()].flatMap(([shape, name, value]) =>
      disagreements(shape, validator(name), value, name),
    );
    expect([...new Set(found)]).toEqual([]);
  });

  test("of 2026-07-28, on the official examples", () => {
    const revision = "2026-07-28";
    const { calls, resultOf, validator } = official(revision);
    const shapes = shapesOf(revision);
    const named = new Map([
      ...[...shapes.calls].map(([method, shape]) => [calls.get(method), shape]),
      ...[...shapes.results].map(([method, shape]) => [resultOf(method), shape]),
      ["InputRequiredResult", shapes.inputRequired],
    ]);
    const examples = join(MCP_SPEC_DIR, "schema", revision, "examples");
    const cases = readdirSync(examples)
      .filter((name) => named.has(name))
      .flatMap((name) =>
        readdirSync(join(examples, name)).map((file) => [
          name,
          read(revision, "examples", name, file),
        ]),
      );
    expect(cases.length).toBeGreaterThan(30);
    const found = cases.flatMap(([name, value]) =>
      disagreements(named.get(name), validator(name), value, name),
    );
    expect([...new Set(found)]).toEqual([]);
  });
});
