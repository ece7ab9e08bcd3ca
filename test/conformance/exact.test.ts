// The checker judges what was written, digit for digit, and takes only options that it knows.
import { checkClient, checkServer, judge } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { sampleOf } from "../../src/conformance/probe-client/samples.js";
import { peerSchema } from "../../src/conformance/json-schema.js";
import { readJson, writeJson } from "../../src/transcript/json.js";
import { Redactor } from "../../src/transcript/redaction.js";

const errorsOf = (schema, value) =>
  peerSchema(readJson(schema), "2026-07-28")
    .findErrors?.(readJson(value))
    ?.map(({ keyword }) => keyword);

test.each([
  "1234567890123456789",
  '{"__proto__":[-9223372036854775808,1e400,1E-400,0.12345678901234567890123]}',
  '["1234567890123456789\\\\",9007199254740993,"\\"",0.30000000000000004,1e+21]',
  "9".repeat(5000),
])("JSON is written as it was read (%#)", (text) => {
  expect(writeJson(readJson(text))).toBe(text);
});

test.each([
  ['{"multipleOf":0.01}', "19.99", []],
  ['{"multipleOf":0.01}', "19.995", ["multipleOf"]],
  ['{"multipleOf":0.01}', "1e300", []],
  ['{"type":"integer","multipleOf":3}', "1234567890123456789", []],
  ['{"multipleOf":2}', "1234567890123456789", ["multipleOf"]],
  ['{"maximum":9223372036854775807}', "9223372036854775807", []],
  ['{"items":{"maximum":9223372036854775807}}', "[9223372036854775808]", ["maximum"]],
  ['{"exclusiveMaximum":9223372036854775808}', "9223372036854775807", []],
  ['{"exclusiveMinimum":0,"type":"number"}', "1e-400", []],
  ['{"enum":[1234567890123456789,1234567890123456790]}', "1234567890123456790", []],
  ['{"const":{"a":[1234567890123456789]}}', '{"a":[1234567890123456790]}', ["const"]],
  ['{"const":{"a":1,"b":100}}', '{"b":1e2,"a":1.0}', []],
  ['{"uniqueItems":true}', "[1234567890123456789,1234567890123456790]", []],
  ['{"uniqueItems":true}', '[{"a":1},{"a":1}]', ["uniqueItems"]],
  ['{"propertyNames":{"enum":["a"]}}', '{"a":1234567890123456789}', []],
  [
    '{"$defs":{"id":{"minimum":1234567890123456790,"items":{"$ref":"#/$defs/id"}}},"$ref":"#/$defs/id"}',
    "[[1234567890123456789],1234567890123456790]",
    ["minimum"],
  ],
  [
    '{"$schema":"http://json-schema.org/draft-07/schema#","enum":[1234567890123456789,1234567890123456790]}',
    "1234567890123456789",
    [],
  ],
  ['{"pattern":"^(\\\\w+\\\\s?)*$"}', `"${"a".repeat(50)}!"`, ["pattern"]],
  ['{"allOf":[{"pattern":"^a"},{"pattern":"b$"}]}', '"ac"', ["pattern"]],
  ['{"pattern":"(?i)^(?P<word>yes)\\\\Z"}', '"YES"', []],
  ['{"pattern":"^(?=a)(\\\\w+\\\\s?)*$"}', `"${"a".repeat(50)}!"`, undefined],
])("under %s, %s has the errors %j", (schema, value, errors) => {
  expect(errorsOf(schema, value)).toEqual(errors);
});

test.each([
  '{"type":"number","multipleOf":0.1,"minimum":3.25}',
  '{"type":"number","multipleOf":0.07}',
  '{"type":"integer","exclusiveMinimum":1234567890123456789,"multipleOf":7}',
  '{"type":"integer","maximum":-1234567890123456789}',
])("a made-up number fits %s", (number) => {
  const schema = `{"type":"object","properties":{"n":${number}},"required":["n"]}`;
  expect(errorsOf(schema, writeJson(sampleOf(readJson(schema), false)))).toEqual([]);
});

test("a server's long id comes back to it, and is no fault", async () => {
  const source = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const serverInfo = { name: "a", version: "1" };
    const result = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo };
    const outcome = method === "initialize" ? { result } : method === "ping" ? { result: {} } :
      { error: { code: -32601, message: "No" } };
    if (method && id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
    if (method === "notifications/initialized")
      console.log('{"jsonrpc":"2.0","id":1234567890123456789,"method":"ping"}');
  })`;
  const server = { command: process.execPath, args: ["-e", source] };
  const { transcript, findings } = await checkServer(server, { parts: ["lists"] });
  const pong = '{"jsonrpc":"2.0","id":1234567890123456789,"result":{}}';
  expect(transcript.entries).toContainEqual(expect.objectContaining({ text: pong }));
  expect(findings.filter(({ status }) => status === "fail")).toEqual([]);
});

describe("options", () => {
  const command = { command: "tenon-no-such-command" };
  const site = { url: "no address" };
  const empty = { header: { format: "tenon-transcript", version: 1 }, entries: [] };

  test.each([
    [() => checkServer(command, { timeout: 5 }), /Did you mean "timeoutMs"/],
    [() => checkServer(command, { call: false }), /Did you mean "calls"/],
    [() => checkServer({ ...command, calls: false }), /"calls". It belongs in the second/],
    [() => checkServer(site, { headers: {} }), /"headers". It belongs in the first/],
    [() => checkServer({ ...site, header: {} }), /Did you mean "headers"/],
    [() => checkServer({ ...site, headers: new Headers() }), /"headers" is an instance of/],
    [() => checkServer(command, { calls: { pay: { sum: NaN } } }), /"calls.pay.sum" is NaN/],
    [() => checkServer(command, { calls: ["pay"] }), /keyed by tool/],
    [() => checkServer(command, { sse: true }), /goes with a URL/],
    [() => checkServer(command, { timeoutMs: "5" }), /"timeoutMs" above 0/],
    [() => checkClient({ ...command, arg: [] }), /Did you mean "args"/],
    [() => checkClient(command, { calls: false }), /belongs to checkServer/],
    [() => checkClient(command, { transport: "sse" }), /"http" or "stdio"/],
    [async () => judge(empty, { sides: "client" }), /Did you mean "side"/],
    [async () => judge(empty, { side: "host" }), /"server" or "client"/],
  ])("%s is refused", async (attempt, message) => {
    await expect(attempt()).rejects.toThrow(message);
  });
});

describe("redaction", () => {
  test("finds a secret in each form that a peer may repeat", () => {
    const [key, odd] = ["BEGIN KEY\nline-one-of-it\nline-two-of-it", 'a"b/c+d=efgh'];
    const redactor = new Redactor([key, odd, "s3cret-value", "s3cret-value-and-more"]);
    const nested = JSON.stringify(JSON.stringify(odd)).slice(3, -3);
    const forms = ["line-two-of-it", encodeURIComponent(odd), nested, "s3cret-value-and-more"];
    expect(forms.map((form) => redactor.text(form))).toEqual(forms.map(() => "[redacted]"));
  });

  test("covers a mirrored password, a token in a redirect, and a JWT", () => {
    const headers = {
      "mcp-param-password": "hunter2",
      location: "https://desk.example/?access_token=hunter2",
      "x-jwt": "hunter2",
    };
    const safe = new Redactor().entry({ kind: "response", exchange: 1, status: 302, headers });
    expect(JSON.stringify(safe)).not.toContain("hunter2");
  });

  test("forgets old cookies, but not what the user gave", () => {
    const redactor = new Redactor(["s3cret-value"]);
    for (let count = 0; count < 2000; count++) {
      const headers = { "set-cookie": `cookie-${count}-end` };
      redactor.entry({ kind: "response", exchange: count, status: 200, headers });
    }
    expect(redactor.text("s3cret-value cookie-1000-end cookie-1999-end")).toBe(
      "[redacted] cookie-1000-end [redacted]",
    );
  });
});
