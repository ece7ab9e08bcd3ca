// The public JSON Schema test suite, run through the input schemas of tools.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseJson } from "../../src/util/json/parse.js";
import { clientOf, newServer } from "../core/support.js";

const folder = process.env.JSON_SCHEMA_TESTS_DIR;

const DIALECTS = {
  draft4: "http://json-schema.org/draft-04/schema#",
  draft6: "http://json-schema.org/draft-06/schema#",
  draft7: "http://json-schema.org/draft-07/schema#",
  "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
  "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
};

/** These refer to a dialect's own schema, which is never fetched. */
const FETCHING = ["remote ref, containing refs itself", "validate definition against metaschema"];
/** ajv misjudges these, so they are refused at registration. */
const MISJUDGED = [
  "unevaluatedItems can see annotations from if without then and else",
  "unevaluatedItems with nested items",
  "unevaluatedProperties can see annotations from if without then and else",
  "unevaluatedProperties with if/then/else, then not defined",
];
const MISJUDGED_CONTAINS = [
  "unevaluatedItems and contains interact to control item dependency relationship",
  "unevaluatedItems depends on adjacent contains",
  "unevaluatedItems depends on multiple nested contains",
  "unevaluatedItems with minContains = 0",
];

/** The groups in which a verdict is wrong, and those that are refused. All the others are right. */
const REMAINING = {
  draft4: { wrong: [], refused: FETCHING },
  draft6: { wrong: [], refused: FETCHING },
  // What a tool's author writes beside a `$ref` is enforced, although draft-07 ignores it.
  draft7: { wrong: ["ref overrides any sibling keywords"], refused: FETCHING },
  "draft2019-09": { wrong: [], refused: [...FETCHING, ...MISJUDGED].sort() },
  "draft2020-12": { wrong: [], refused: [...FETCHING, ...MISJUDGED, ...MISJUDGED_CONTAINS].sort() },
};

/** A tool's arguments are an object, so each schema becomes a resource of its own inside one. */
function inputSchemaOf(schema, $schema) {
  const key = $schema.includes("draft-04") ? "id" : "$id";
  const name = "https://suite.example/case";
  const value = typeof schema === "boolean" ? schema : { [key]: name, ...schema };
  return { $schema, type: "object", properties: { value }, required: ["value"] };
}

async function run(dialect) {
  const server = newServer();
  const client = await clientOf(server);
  const counts = { right: 0, wrong: 0, refused: 0 };
  const named = { wrong: new Set(), refused: new Set() };
  const note = (outcome, group) => {
    counts[outcome]++;
    named[outcome]?.add(group.description);
  };
  const files = readdirSync(`${folder}/tests/${dialect}`).filter((name) => name.endsWith(".json"));
  const groups = files.flatMap((file) =>
    parseJson(readFileSync(`${folder}/tests/${dialect}/${file}`, "utf8")),
  );
  for (const group of groups) {
    if (JSON.stringify(group.schema).includes("localhost:1234")) continue;
    let tool;
    try {
      const inputSchema = inputSchemaOf(group.schema, DIALECTS[dialect]);
      tool = server.tool("judge", { inputSchema }, () => "valid");
    } catch {
      group.tests.forEach(() => note("refused", group));
      continue;
    }
    for (const { data, valid } of group.tests) {
      const { content } = await client.callTool("judge", { value: data });
      const expected = valid ? "valid" : "Invalid arguments";
      note(content[0].text.startsWith(expected) ? "right" : "wrong", group);
    }
    tool.remove();
  }
  return { counts, wrong: [...named.wrong].sort(), refused: [...named.refused].sort() };
}

test.skipIf(!folder).each(Object.keys(DIALECTS))("the suite of %s", async (dialect) => {
  const { counts, ...remaining } = await run(dialect);
  console.log(dialect, counts);
  expect(remaining).toEqual(REMAINING[dialect]);
  const total = counts.right + counts.wrong + counts.refused;
  expect(counts.right / total).toBeGreaterThanOrEqual(0.92);
  expect(counts.wrong / total).toBeLessThanOrEqual(0.015);
});
