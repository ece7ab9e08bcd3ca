// Reads the values of `--call`: a name or a pattern, with or without arguments, a file of those, or
// the word `read-only`.
import type { CheckServerOptions } from "../conformance/check-server.js";
import { membersOf, readJsonFile } from "../host/config/json-file.js";
import { parseExactJson } from "../inspector/exact-json.js";
import { isRecord, type JsonRecord } from "../transcript/json.js";
import { messageOf, quote } from "../util/text.js";
import { objectFromPairs } from "./arguments.js";

const READ_ONLY = "read-only";

type PlannedCall = [name: string, args: JsonRecord | true];

function parseCall(call: string): PlannedCall {
  const equals = call.indexOf("=");
  if (equals === -1) return [call, true];
  const name = call.slice(0, equals);
  const args = parseExactJson(call.slice(equals + 1), name);
  if (isRecord(args)) return [name, args];
  throw new Error(`--call ${quote(name)} needs a JSON object after "=", such as '{"id":"A1"}'.`);
}

async function readCalls(path: string): Promise<PlannedCall[]> {
  const file = await readJsonFile(path);
  if (!file) throw new Error(`Cannot read ${path}: there is no such file.`);
  // The text is written out again without its comments, so that numbers keep every digit.
  const textOf = (node: typeof file.root): string => {
    const parts = (node.children ?? []).map(textOf);
    if (node.type === "property") return parts.join(":");
    if (node.type === "array") return `[${parts.join()}]`;
    return node.type === "object" ? `{${parts.join()}}` : file.source(node);
  };
  return membersOf(file.root).map(([name, node]): PlannedCall => {
    try {
      const args = parseExactJson(textOf(node), name);
      if (args === true || isRecord(args)) return [name, args];
      throw new Error(`${quote(name)} takes an object of arguments, or true for generated ones.`);
    } catch (cause) {
      throw new Error(`${file.locationOf(node)}: ${messageOf(cause)}`, { cause });
    }
  });
}

/** Returns the options of `checkServer` that the values of `--call` stand for. */
export async function plannedCalls(
  values: string[],
): Promise<Pick<CheckServerOptions, "calls" | "callReadOnly">> {
  const calls: PlannedCall[] = [];
  for (const value of values.filter((one) => one !== READ_ONLY))
    calls.push(...(value.startsWith("@") ? await readCalls(value.slice(1)) : [parseCall(value)]));
  return { calls: objectFromPairs(calls, "--call"), callReadOnly: values.includes(READ_ONLY) };
}
