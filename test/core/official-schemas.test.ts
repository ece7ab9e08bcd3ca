// Every kind of message that we send, against the official schema of its revision.
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { everything } from "./everything.js";
import { clientOf, mailbox, REVISIONS } from "./support.js";

const folder = process.env.MCP_SPEC_DIR;

async function recordEverything(revision) {
  const traffic = [];
  const changes = mailbox();
  const client = await clientOf(everything({ pageSize: 5 }), revision, {
    title: "A client",
    tasks: false,
    capabilities: { elicitation: { form: {}, url: {} }, sampling: { tools: {} } },
    elicit: () => ({ action: "accept", content: { size: "s", age: 7 } }),
    sample: () => ({ role: "assistant", model: "m", content: { type: "text", text: "Hi" } }),
    roots: () => [{ uri: "file:///w", name: "w" }],
    onLog() {},
    onListChanged: changes.put,
    onTraffic: (from, text) => traffic.push({ from, message: JSON.parse(text) }),
  });
  const unsubscribe = await client.subscribe("x://text", () => {});
  for (const { name } of await client.listTools()) {
    const stop = new AbortController();
    const onProgress = () => name === "wait" && stop.abort();
    await client
      .callTool(name, { a: 1, b: 2 }, { signal: stop.signal, onProgress })
      .catch(() => {});
  }
  await Promise.allSettled([
    client.callTool("add"),
    client.callTool("nothing"),
    client.listResources(),
    client.listResourceTemplates(),
    ...["x://text", "x://bytes/1", "x://none"].map((uri) => client.readResource(uri)),
    client.listPrompts(),
    client.getPrompt("greet", { who: "you" }),
    client.complete({
      ref: { type: "ref/resource", uri: "x://bytes/{n}" },
      argument: { name: "n", value: "" },
    }),
    client.rootsChanged(),
    client.ping(),
    unsubscribe(),
  ]);
  return traffic;
}

describe.skipIf(!folder)("the official schemas", () => {
  test.each(REVISIONS)("accept all that is sent under %s", async (revision) => {
    const schema = JSON.parse(readFileSync(`${folder}/schema/${revision}/schema.json`, "utf8"));
    const key = schema.$defs ? "$defs" : "definitions";
    const ajv = new (schema.$defs ? Ajv2020 : Ajv)({ strict: false, validateFormats: false });
    ajv.addSchema(schema, "mcp");
    const holds = (type, value) =>
      expect(
        ajv.validate(`mcp#/${key}/${type}`, value),
        `${type} ${JSON.stringify(value)}: ${ajv.errorsText()}`,
      ).toBe(true);
    const types = new Map(
      Object.entries(schema[key]).flatMap(([name, { properties }]) =>
        properties?.method?.const ? [[properties.method.const, name]] : [],
      ),
    );

    const asked = new Map();
    const seen = new Set();
    for (const { from, message } of await recordEverything(revision)) {
      const { id, method, result } = message;
      holds("JSONRPCMessage", message);
      if (method) {
        holds(types.get(method), message);
        asked.set(`${from} ${id}`, types.get(method));
        seen.add(method);
      } else if (result?.resultType === "input_required") {
        holds("InputRequiredResult", result);
        for (const question of Object.values(result.inputRequests)) seen.add(question.method);
      } else if (result) {
        const request = asked.get(`${from === "client" ? "server" : "client"} ${id}`);
        const type = request.replace(/Request$/, "Result");
        holds(type in schema[key] ? type : "EmptyResult", result);
      }
    }
    // The experimental tasks and the optional end of a URL elicitation are never sent.
    const unsent = [...types.keys()].filter((method) => !seen.has(method));
    expect(unsent.filter((method) => !/tasks|elicitation\/complete/.test(method))).toEqual([]);
  });
});
