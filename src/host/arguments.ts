// Reads the arguments of a tool call. Arguments that may have been cut off or rounded are refused,
// with a message that says what is wrong.
import type { Tool } from "../protocol/types.js";
import { parseJson } from "../util/json/parse.js";
import { isRounded, stringifyJson } from "../util/json/stringify.js";
import {
  fieldName,
  isLargeNumber,
  isObject,
  pathTo,
  ValueError,
  type JsonObject,
} from "../util/json/values.js";
import { messageOf, printableLine } from "../util/text.js";
import { CallRefusedError } from "./failures.js";
import { parametersOf } from "./parameters.js";

/** A tool call that no guard has checked yet. */
export interface UncheckedCall {
  name: string;
  /** The arguments, as JSON text or as a value. */
  args: unknown;
  /** Whether the model finished writing the call. It is absent if the program made the call. */
  ending?: "finished" | "unfinished" | "unknown";
}

/** A number this large is printed with an exponent, and cannot be an id of 64 bits. */
const EXPONENT_FROM = 1e21;
const MAGNITUDE_DIGITS = 10;

/**
 * Whether a number may be an integer that has lost its last digits. A round magnitude such as
 * 6.022e23 is not. A number such as 1e18 is accepted from a program, which may mean exactly that,
 * but not from a JSON parser, which rounds the neighbouring integers to it too.
 */
function mayBeRounded(value: unknown, wasParsed: boolean): boolean {
  if (!isLargeNumber(value)) return false;
  const size = Math.abs(value);
  if (size >= EXPONENT_FROM)
    return wasParsed && Number(size.toPrecision(MAGNITUDE_DIGITS)) !== size;
  return wasParsed || isRounded(value);
}

function argumentsText({ name, args, ending }: UncheckedCall): string {
  if (typeof args === "string") return args.trim() || "{}";
  const text = stringifyJson(args ?? {});
  const path = isObject(args) && pathTo(args, (one) => mayBeRounded(one, ending !== undefined));
  if (!path) return text;
  const remedy = ending
    ? "Send it as a string if the tool takes one, or else tell the user."
    : "Pass it as a bigint.";
  throw new CallRefusedError(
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

/**
 * Returns a copy of a call's arguments, so that they cannot change between approval and sending.
 * Some models write "" or null for no arguments.
 */
export function readCallArguments(call: UncheckedCall, tool: Tool): JsonObject {
  const { name, args: given, ending } = call;
  const isEmpty = given == null || (typeof given === "string" && given.trim() === "");
  if (isEmpty && ending === "unknown" && takesArguments(tool)) {
    throw new CallRefusedError(
      `${name} was not run: its arguments are empty, so the call may have been cut off. ` +
        "Call it again with one complete JSON object, or with {} for no arguments.",
    );
  }
  let args: unknown;
  try {
    args = parseJson(argumentsText(call));
  } catch (error) {
    if (error instanceof CallRefusedError) throw error;
    if (error instanceof ValueError)
      throw new CallRefusedError(`${name} was not run: ${error.message}.`);
    throw new CallRefusedError(
      `The arguments are not valid JSON (${printableLine(messageOf(error))}). ` +
        `Call ${name} again with one complete JSON object.`,
    );
  }
  if (args === null || isObject(args)) return args ?? {};
  throw new CallRefusedError(
    `The arguments must be one JSON object. Call ${name} again with named fields.`,
  );
}
