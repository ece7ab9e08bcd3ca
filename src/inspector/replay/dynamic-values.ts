// Dynamic values are those that a peer generates anew in each run: ids, tokens, cursors and request
// state. They are left out of comparisons. Where the protocol has a client send one back, the live
// value replaces the recorded one.
import {
  dig,
  isRecord,
  items,
  members,
  objects,
  writeJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";

/** Fields whose presence is compared, but not their value. */
const OPAQUE = ["cursor", "nextCursor", "taskId", "elicitationId", "requestId"];
/** Fields that are not compared at all. */
const UNCOMPARED = [
  "requestState",
  "progressToken",
  "createdAt",
  "lastUpdatedAt",
  "pollIntervalMs",
  "io.modelcontextprotocol/related-task",
  META.subscription,
];

function without(value: JsonRecord, names: readonly string[]): JsonRecord {
  return Object.fromEntries(Object.entries(value).filter(([name]) => !names.includes(name)));
}

function withoutDynamicFields(value: JsonRecord): JsonRecord {
  const comparable = without(value, UNCOMPARED);
  for (const name of OPAQUE) if (name in comparable) comparable[name] = "(any)";
  return comparable;
}

/** Returns parameters or a result without their dynamic values. */
export function comparablePart(part: unknown): unknown {
  if (!isRecord(part)) return part;
  const comparable = withoutDynamicFields(part);
  // In their early form, tasks are nested in a result, and also come in lists.
  if (isRecord(part.task)) comparable.task = withoutDynamicFields(part.task);
  if (Array.isArray(part.tasks)) comparable.tasks = objects(part.tasks).map(withoutDynamicFields);
  if (isRecord(part._meta)) comparable._meta = without(part._meta, UNCOMPARED);
  if (members(comparable._meta).length === 0) delete comparable._meta;
  if (isRecord(part.notifications) && part.notifications.taskIds) {
    comparable.notifications = {
      ...part.notifications,
      taskIds: items(part.notifications.taskIds).map(() => "(any)"),
    };
  }
  // The server chooses the keys of its input requests, so only their order and values count.
  if (isRecord(part.inputResponses)) comparable.inputResponses = Object.values(part.inputResponses);
  if (isRecord(part.inputRequests)) {
    comparable.inputRequests = Object.values(part.inputRequests).map((one) =>
      isRecord(one) ? { params: {}, ...one } : one,
    );
  }
  return comparable;
}

/** Returns the form in which a message is compared. */
export function comparableMessage(message: JsonRecord): JsonRecord {
  const { id, params = {}, result, ...rest } = message;
  return { ...rest, params: comparablePart(params), result: comparablePart(result) };
}

/** Maps recorded dynamic values to live ones. Each kind of value is mapped separately. */
export class LiveValues {
  readonly #known = new Map<string, unknown>();

  set(kind: string, recorded: unknown, live: unknown): void {
    this.#known.set(kind + writeJson(recorded), live);
  }

  /** Returns the live value for a recorded one, or the recorded value if no live one is known. */
  get(kind: string, recorded: unknown): unknown {
    const key = kind + writeJson(recorded);
    return this.#known.has(key) ? this.#known.get(key) : recorded;
  }
}

function subjectOf({ method, params }: RecordedMessage): string {
  return writeJson([method, params.name, params.uri, params.arguments]);
}

/** Stores the dynamic values of a live result as the replacements for the recorded ones. */
export function learnLiveValues(
  liveValues: LiveValues,
  { request, body }: RecordedMessage,
  live: JsonRecord,
): void {
  const both = (...path: string[]): [unknown, unknown] => [
    dig(body, "result", ...path),
    dig(live, "result", ...path),
  ];
  for (const [kind, ...path] of [
    ["cursor", "nextCursor"],
    ["task", "taskId"],
    ["task", "task", "taskId"],
  ] as const) {
    const [before, after] = both(...path);
    if (before !== undefined && after !== undefined) liveValues.set(kind, before, after);
  }
  const [asked = [], asks = []] = both("inputRequests").map(members);
  asked.forEach(([key], at) => liveValues.set("question", key, asks[at]?.[0] ?? key));
  if (request && dig(body, "result", "resultType") === "input_required") {
    liveValues.set(`state${subjectOf(request)}`, ...both("requestState"));
  }
}

/** Returns a recorded client message with the live server's dynamic values in it. */
export function forLiveServer(liveValues: LiveValues, message: RecordedMessage): JsonRecord {
  const { body, params } = message;
  if (!isRecord(body.params)) return body;
  const live: JsonRecord = {
    ...params,
    cursor: liveValues.get("cursor", params.cursor),
    taskId: liveValues.get("task", params.taskId),
  };
  if ((params.inputResponses ?? params.requestState) !== undefined) {
    live.requestState = liveValues.get(`state${subjectOf(message)}`, params.requestState);
  }
  if (isRecord(params.inputResponses)) {
    const answers = members(params.inputResponses);
    live.inputResponses = Object.fromEntries(
      answers.map(([key, answer]) => [liveValues.get("question", key), answer]),
    );
  }
  if (isRecord(params.notifications) && params.notifications.taskIds) {
    const taskIds = items(params.notifications.taskIds).map((id) => liveValues.get("task", id));
    live.notifications = { ...params.notifications, taskIds };
  }
  return { ...body, params: live };
}

/** Returns a recorded server message with the id and progress token of the live request in it. */
export function forLiveClient(
  { kind, body, method }: RecordedMessage,
  asked: JsonRecord,
): JsonRecord {
  const name = kind === "response" ? "result" : "params";
  const part = body[name];
  const live = kind === "response" && "id" in asked ? { ...body, id: asked.id } : { ...body };
  if (!isRecord(part)) return live;
  const changes: JsonRecord = {};
  if (method === "notifications/progress")
    changes.progressToken = dig(asked, "params", "_meta", "progressToken");
  if (isRecord(part._meta) && META.subscription in part._meta) {
    changes._meta = { ...part._meta, [META.subscription]: asked.id };
  }
  return { ...live, [name]: { ...part, ...changes } };
}
