// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#server-validation
import { isRecord, stringOrJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META } from "../../transcript/revisions.js";
import { headerAnnotationsIn, mirroredValues, toBase64Header } from "../mirrored-headers.js";
import { otherCase } from "../probe-client/edge-samples.js";
import type { HeaderChanges } from "../probe-client/exchange.js";
import { sampleOf } from "../probe-client/samples.js";
import {
  statelessHttp,
  stringMembers,
  type CallableTool,
  type Probe,
  type ProbeContext,
} from "./probe.js";

const MAX_TOOLS = 3;
const MAX_PARAMETERS = 6;
/** The values that test the encoding of a header, and code that mistakes a value for none. */
const EDGE_VALUES = new Map<unknown, unknown[]>([
  ["string", ["", " é 退 ", "=?base64?YQ==?="]],
  ["integer", [0, -7]],
  ["boolean", [false, true]],
]);

/** Returns the callable tools that have mirrored parameters, the quickest first. */
function annotatedTools({ known }: ProbeContext): CallableTool[] {
  return known.callable
    .filter(({ tool }) => headerAnnotationsIn(tool.inputSchema).length > 0)
    .sort((a, b) => Number(a.ms) - Number(b.ms))
    .slice(0, MAX_TOOLS);
}

function withValueAt(args: unknown, [name = "", ...rest]: string[], value: unknown): JsonRecord {
  const own = isRecord(args) ? args : {};
  return { ...own, [name]: rest.length > 0 ? withValueAt(own[name], rest, value) : value };
}

function wholeArguments({ tool, args, mayVaryArguments }: CallableTool): JsonRecord {
  return mayVaryArguments ? { ...sampleOf(tool.inputSchema, true), ...args } : args;
}

/** Returns headers that differ from a value only slightly. */
function nearMisses(value: unknown): string[] {
  const text = stringOrJson(value);
  const upperSentinel = toBase64Header(text).replace("base64", "BASE64");
  const plain = ["", otherCase(text), `${text}x`].filter((one) => /^[!-~]*$/.test(one));
  return [...plain, toBase64Header(` ${text} `), upperSentinel].filter((one) => one !== text);
}

/** Sends a request once with each of its mirrored headers wrong, and once with it in base64. */
async function varyHeaders(
  { client }: ProbeContext,
  method: string,
  params: JsonRecord,
  callable?: CallableTool,
): Promise<void> {
  const tool = callable?.tool;
  for (const headers of [
    { "mcp-method": "tools/list" },
    { "mcp-protocol-version": NONEXISTENT.version },
  ])
    await client.request(method, params, { tool, headers });
  const mirrored = [...mirroredValues({ method, params }, tool)].slice(0, MAX_PARAMETERS + 2);
  for (const [name, value] of mirrored) {
    if (name === "mcp-method" || value === undefined) continue;
    const wrong = [
      undefined,
      NONEXISTENT.name,
      toBase64Header(NONEXISTENT.name),
      ...nearMisses(value),
    ];
    const right = [
      toBase64Header(stringOrJson(value)),
      ...(Number.isInteger(value) ? [`${Number(value)}.0`] : []),
    ];
    // The right value makes the tool run, and a slow one could outlast the timeout.
    for (const sent of callable?.isSlow ? wrong : [...wrong, ...right])
      await client.request(method, params, { tool, headers: { [name]: sent } });
  }
}

/** Sends requests whose headers are missing, wrong, nearly right, or right in another form. */
export const mirroredHeadersProbe: Probe = {
  name: "mirrored headers",
  when: statelessHttp,
  async run(context) {
    const { client, known } = context;
    const changes: HeaderChanges[] = [
      ...[undefined, "", "prompts/list", client.noopMethod.toUpperCase()].map((sent) => ({
        "mcp-method": sent,
      })),
      ...[undefined, "2025-11-25", NONEXISTENT.version].map((sent) => ({
        "mcp-protocol-version": sent,
      })),
    ];
    for (const headers of changes) await client.roundTrip({ headers });
    await client.roundTrip({
      meta: { [META.version]: NONEXISTENT.version },
      headers: { "mcp-protocol-version": client.revision },
    });
    const quickest = known.callable.toSorted((a, b) => Number(a.ms) - Number(b.ms)).slice(0, 1);
    for (const callable of new Set([...quickest, ...annotatedTools(context)])) {
      const params = { name: callable.name, arguments: wholeArguments(callable) };
      await varyHeaders(context, "tools/call", params, callable);
    }
    const [uri] = stringMembers(known.resources, "uri");
    const [name] = stringMembers(known.prompts, "name");
    if (uri !== undefined) await varyHeaders(context, "resources/read", { uri });
    if (name !== undefined) await varyHeaders(context, "prompts/get", { name });
  },
};

/** Gives mirrored parameters empty, falsy and absent values, with the right header and without. */
export const edgeHeadersProbe: Probe = {
  name: "edge headers",
  when: statelessHttp,
  async run(context) {
    for (const callable of annotatedTools(context).filter((one) => one.safe && !one.isSlow)) {
      const { tool } = callable;
      for (const { name, type, path } of headerAnnotationsIn(tool.inputSchema).slice(
        0,
        MAX_PARAMETERS,
      )) {
        if (!path?.length) continue;
        const header = `mcp-param-${stringOrJson(name).toLowerCase()}`;
        const send = (value: unknown, headers?: HeaderChanges): Promise<unknown> => {
          const args = withValueAt(wholeArguments(callable), path, value);
          return context.client.request(
            "tools/call",
            { name: callable.name, arguments: args },
            { tool, headers },
          );
        };
        const values = [type].flat().flatMap((one) => EDGE_VALUES.get(one) ?? []);
        await Promise.all([
          ...[...values, null, undefined].map((value) => send(value)),
          ...values
            .slice(0, 1)
            .flatMap((value) => [undefined, "1"].map((sent) => send(value, { [header]: sent }))),
          send(undefined, { [header]: "1" }),
          // A character outside ASCII has to be sent in base64, even though HTTP could carry this one.
          ...(values.includes("") ? [send("é", { [header]: "é" })] : []),
        ]);
      }
    }
  },
};
