import { isRecord } from "../../transcript/json.js";
import { STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { shapesOf } from "./methods.js";
import { inspect, type Inspection } from "./shape.js";

/**
 * An inspection of a message. `as` names its shape: a method, `input_required`, `task` or `error`.
 */
export type Inspected = Inspection & { as: string };

const inspected = new WeakMap<RecordedMessage, Inspected | undefined>();

function inspectUncached(message: RecordedMessage, revision: SpecRevision): Inspected | undefined {
  const { calls, results, errors, anyResult, inputRequired, createdTask } = shapesOf(revision);
  const { kind, method, body, request } = message;
  const { result, error } = body;
  if (kind !== "response") {
    const shape = calls.get(method);
    return shape && { as: method, ...inspect(shape, body, method) };
  }
  if (isRecord(error)) {
    const shape = errors.get(error.code);
    return shape && { as: "error", ...inspect(shape, error, "error") };
  }
  // A request with `task` gets the result of the experimental 2025-11-25 tasks, which is not
  // judged.
  if (!isRecord(result) || !request || request.params.task) return undefined;
  const type = revision === STATELESS ? result.resultType : undefined;
  if (type === "input_required") return { as: type, ...inspect(inputRequired, result, "result") };
  if (type === "task" && method !== "tasks/get") {
    return { as: type, ...inspect(createdTask, result, "result") };
  }
  return { as: method, ...inspect(results.get(method) ?? anyResult, result, "result") };
}

/**
 * Compares a message with its shape in a revision. Returns `undefined` if it has no shape there.
 */
export function inspectMessage(
  message: RecordedMessage,
  revision: SpecRevision,
): Inspected | undefined {
  if (!inspected.has(message)) inspected.set(message, inspectUncached(message, revision));
  return inspected.get(message);
}
