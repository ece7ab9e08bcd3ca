// The arguments of a call, exactly as they were meant, or a refusal that says what is wrong with them.
import { fieldName, isObject, ValueError, type JsonObject } from "../jsonrpc/json.js";
import { parseJson } from "../jsonrpc/parse.js";
import { stringify } from "../jsonrpc/stringify.js";
import type { Tool } from "../protocol/model.js";
import { messageOf, plainLine } from "../protocol/text.js";
import { Refusal } from "./failures.js";
import { parametersOf } from "./parameters.js";

/** A call, before any guard has seen it. */
export interface GivenCall {
  name: string;
  /** JSON text, or a value. */
  args: unknown;
  /** Only for a model's call: whether the model finished writing it, if its message says so. */
  ending?: "finished" | "unfinished" | "unknown";
}

/** From here on a number is printed with an exponent, and is too large for an id of 64 bits. */
const EXPONENT_FROM = 1e21;
const MAGNITUDE_DIGITS = 10;

/**
 * Whether a number may stand for an integer whose last digits are lost. A magnitude such as 6.022e23
 * does not. A program may also mean a number such as 1e18, which a parser makes of its neighbours too.
 */
function mayBeRounded(value: number, wasParsed: boolean): boolean {
  const size = Math.abs(value);
  if (size <= Number.MAX_SAFE_INTEGER) return false;
  if (size >= EXPONENT_FROM)
    return wasParsed && Number(size.toPrecision(MAGNITUDE_DIGITS)) !== size;
  return wasParsed || String(BigInt(value)) !== String(value);
}

function roundedPath(value: unknown, wasParsed: boolean): string[] | undefined {
  if (typeof value === "number") return mayBeRounded(value, wasParsed) ? [] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const path = roundedPath(member, wasParsed);
    if (path) return [key, ...path];
  }
  return undefined;
}

function textOf({ name, args, ending }: GivenCall): string {
  if (typeof args === "string") return args.trim() || "{}";
  const text = stringify(args ?? {});
  const path = isObject(args) && roundedPath(args, ending !== undefined);
  if (!path) return text;
  const remedy = ending
    ? "Send it as a string if the tool takes one, or else tell the user."
    : "Pass it as a bigint.";
  throw new Refusal(
    `${name} was not run: ${fieldName(path)} is an integer past 2^53, ` +
      `which may have lost digits before it reached the host. ${remedy}`,
  );
}

function takesArguments({ inputSchema }: Tool): boolean {
  const { properties, additionalProperties, patternProperties, $ref } = parametersOf(inputSchema);
  return (
    Object.keys(properties).length > 0 || Boolean(additionalProperties || patternProperties || $ref)
  );
}

/** A copy, so that what is approved is what is sent. Some models write no arguments as "" or null. */
export function readArguments(call: GivenCall, tool: Tool): JsonObject {
  const { name, args: given, ending } = call;
  const isEmpty = given == null || (typeof given === "string" && given.trim() === "");
  if (isEmpty && ending === "unknown" && takesArguments(tool)) {
    throw new Refusal(
      `${name} was not run: its arguments are empty, so the call may have been cut off. ` +
        "Call it again with one complete JSON object, or with {} for no arguments.",
    );
  }
  let args: unknown;
  try {
    args = parseJson(textOf(call));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error instanceof ValueError) throw new Refusal(`${name} was not run: ${error.message}.`);
    throw new Refusal(
      `The arguments are not valid JSON (${plainLine(messageOf(error))}). ` +
        `Call ${name} again with one complete JSON object.`,
    );
  }
  if (args === null || isObject(args)) return args ?? {};
  throw new Refusal(`The arguments must be one JSON object. Call ${name} again with named fields.`);
}
