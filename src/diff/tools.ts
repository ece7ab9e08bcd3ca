// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools
import { isVisibleTo } from "../extensions/apps/protocol.js";
import { headerParametersOf, visitSchemas } from "../schema/subschemas.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote } from "../util/text.js";
import { propertyStep, type ReportChange } from "./change.js";
import { compareTextFields, quoteGiven } from "./fields.js";
import { compareSchemas } from "./schemas.js";

/** The value of each hint that promises less harm. It is never the default. */
const PROMISES = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};
const JUDGED = ["inputSchema", "outputSchema", "execution.taskSupport", "_meta.ui.visibility"];

const inputPath = (names: readonly string[]): string => `input${names.map(propertyStep).join("")}`;

function headersOf({ inputSchema }: JsonObject): Map<string, string> | string {
  try {
    const parameters = headerParametersOf(Object(inputSchema));
    return new Map(parameters.map(({ path, header }) => [inputPath(path), header]));
  } catch (error) {
    return messageOf(error);
  }
}

/** A server refuses a call that lacks a header, which a caller with the old definition omits. */
function compareHeaders(old: JsonObject, now: JsonObject, report: ReportChange): void {
  const [before, after] = [headersOf(old), headersOf(now)];
  if (typeof before === "string") return;
  if (typeof after === "string")
    return report("breaking", "input", `makes HTTP clients leave the tool out: ${after}`);
  if (before.size + after.size === 0) return;
  visitSchemas(Object(old.inputSchema), (_, names) => {
    const path = inputPath(names ?? []);
    const [was, is] = [before.get(path), after.get(path)];
    if (was?.toLowerCase() === is?.toLowerCase()) return;
    if (is) report("breaking", path, `must now be repeated in the HTTP header ${is}`);
    else report("warning", path, `is no longer repeated in the HTTP header ${was}`);
  });
}

/** A host refuses a call by the model, or by a view, that the tool's visibility leaves out. */
function compareVisibility(old: JsonObject, now: JsonObject, report: ReportChange): void {
  for (const [caller, words] of [
    ["model", "the model"],
    ["app", "views"],
  ] as const) {
    const [was, is] = [old, now].map((tool) => isVisibleTo(tool, caller));
    if (was === is) continue;
    const predicate = `${is ? "now lets" : "no longer lets"} ${words} call the tool`;
    report(is ? "safe" : "breaking", "_meta.ui.visibility", predicate);
  }
}

/** Reports the changes of one tool. */
export function compareTools(old: JsonObject, now: JsonObject, report: ReportChange): void {
  compareSchemas(old.inputSchema, now.inputSchema, "input", report);
  compareHeaders(old, now, report);
  compareVisibility(old, now, report);
  if (old.outputSchema && now.outputSchema)
    compareSchemas(old.outputSchema, now.outputSchema, "output", report);
  else if (old.outputSchema) report("breaking", "output", "no longer has a schema");
  else if (now.outputSchema) report("safe", "output", "now has a schema");
  const [was, is] = [old, now].map((tool) =>
    quote(Object(tool.execution).taskSupport ?? "forbidden"),
  );
  if (was !== is) {
    const verdict = is === '"optional"' ? "safe" : "breaking";
    report(verdict, "execution.taskSupport", `was ${was}, and is now ${is}`);
  }
  const withdrawn = Object.entries(PROMISES).flatMap(([hint, promise]) => {
    const [before, after] = [old, now].map((tool): unknown => Object(tool.annotations)[hint]);
    if (before !== promise || after === promise) return [];
    const predicate = `was ${promise}, and is now ${quoteGiven(after)}`;
    report("warning", `annotations.${hint}`, predicate);
    return `annotations.${hint}`;
  });
  compareTextFields(old, now, [...JUDGED, ...withdrawn], report);
}
