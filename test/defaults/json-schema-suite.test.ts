// The public JSON Schema test suite, run through the input schemas of tools.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseJson } from "../../src/jsonrpc/parse.js";
import { clientOf, newServer } from "../core/support.js";

const folder = process.env.JSON_SCHEMA_TESTS_DIR;

const DIALECTS = {
  draft4: "http://json-schema.org/draft-04/schema#",
  draft6: "http://json-schema.org/draft-06/schema#",
  draft7: "http://json-schema.org/draft-07/schema#",
  "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
  "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
};

/** The groups in which a verdict is wrong, and those that are refused at registration. */
const REMAINING = {};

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
  console.log(dialect, counts, remaining);
  const total = counts.right + counts.wrong + counts.refused;
  expect(counts.right / total).toBeGreaterThanOrEqual(0.92);
  expect(counts.wrong / total).toBeLessThanOrEqual(0.015);
});
