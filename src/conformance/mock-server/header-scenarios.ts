// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#request-metadata
import type { JsonRecord } from "../../transcript/json.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { isStatelessRun } from "./profiles.js";
import { MOCK_TOOLS, type ClientProfile, type Scenario } from "./server.js";

const VALUES = {
  region: "west",
  greeting: " Hello, 世界",
  literal: "=?base64?x?=",
  count: 42,
  dry: false,
  empty: "",
  zero: 0,
  large: -Number.MAX_SAFE_INTEGER,
  padded: "west ",
  latin: "café",
  lines: "a\nb",
};

const objectOf = (properties: JsonRecord): JsonRecord => ({ type: "object", properties });

function mirrored(name: string, value: unknown): JsonRecord {
  const type = typeof value === "number" ? "integer" : typeof value;
  return { type, default: value, "x-mcp-header": name };
}

const MIRRORING_SCHEMA = objectOf({
  ...Object.fromEntries(
    Object.entries(VALUES).map(([name, value]) => [name, mirrored(name, value)]),
  ),
  renamed: mirrored("Other-Name", "MiXed"),
  absent: { type: "string", "x-mcp-header": "Absent" },
  outer: {
    ...objectOf({ inner: { type: "string", "x-mcp-header": "Inner" } }),
    default: { inner: "deep" },
  },
});

const marked = { type: "string", "x-mcp-header": "Mark" };

/** A schema for each way in which an annotation can be invalid. */
const INVALID_SCHEMAS = {
  invalid: objectOf({ list: { type: "array", "x-mcp-header": "Not a name" } }),
  space: objectOf({ a: { ...marked, "x-mcp-header": "Not a name" } }),
  empty: objectOf({ a: { ...marked, "x-mcp-header": "" } }),
  number: objectOf({ a: { ...marked, type: "number" } }),
  object: objectOf({ a: { ...marked, type: "object" } }),
  twice: objectOf({ a: marked, b: { ...marked, "x-mcp-header": "mark" } }),
  item: objectOf({ a: { type: "array", items: objectOf({ b: marked }) } }),
  choice: objectOf({ a: { anyOf: [marked] } }),
  reference: { ...objectOf({ a: { $ref: "#/$defs/a" } }), $defs: { a: marked } },
};

const overStatelessHttp = (profile: ClientProfile): boolean =>
  isStatelessRun(profile) && profile.transport === "http";

const headers: Scenario = {
  name: SCENARIO_NAMES.headers,
  when: overStatelessHttp,
  handlers: {
    "tools/list": () => ({
      tools: [
        ...Object.entries(INVALID_SCHEMAS).map(([name, inputSchema]) => ({ name, inputSchema })),
        ...MOCK_TOOLS.map((tool) => ({ ...tool, inputSchema: MIRRORING_SCHEMA })),
        { name: "null", inputSchema: objectOf({ a: { ...marked, default: null } }) },
        ...["naïve name", "=?base64?x?="].map((name) => ({ name, inputSchema: objectOf({}) })),
      ],
    }),
  },
};

/** The first tool gains a mirrored parameter after the client has listed it. */
const staleHeaders: Scenario = {
  name: SCENARIO_NAMES.staleHeaders,
  when: overStatelessHttp,
  handlers: {
    "tools/list"({ earlierRequests }) {
      const region =
        earlierRequests > 0 ? mirrored("Region", "west") : { type: "string", default: "west" };
      const [first, ...others] = MOCK_TOOLS;
      return { tools: [{ ...first, inputSchema: objectOf({ region }) }, ...others] };
    },
    "tools/call": ({ earlierRequests }) =>
      earlierRequests > 0
        ? undefined
        : { error: { code: -32020, message: "Mcp-Param-Region is missing" } },
  },
};

/** The scenarios about mirrored headers. */
export const HEADER_SCENARIOS: Scenario[] = [headers, staleHeaders];
