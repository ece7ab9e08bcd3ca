// Values that a peer makes up afresh in each run: ids, tokens, cursors and sealed state. They are
// left out of comparisons, and where one must be handed back, the live one takes the recorded one's place.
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

const OPAQUE = ["cursor", "nextCursor", "taskId", "elicitationId", "requestId"];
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

function unminted(value: JsonRecord): JsonRecord {
  const steady = without(value, UNCOMPARED);
  for (const name of OPAQUE) if (name in steady) steady[name] = "(any)";
  return steady;
}

/** Parameters or a result with what was minted taken out. */
export function steadyPart(part: unknown): unknown {
  if (!isRecord(part)) return part;
  const steady = unminted(part);
  // Tasks in their early form come nested, and in lists.
  if (isRecord(part.task)) steady.task = unminted(part.task);
  if (Array.isArray(part.tasks)) steady.tasks = objects(part.tasks).map(unminted);
  if (isRecord(part._meta)) steady._meta = without(part._meta, UNCOMPARED);
  if (members(steady._meta).length === 0) delete steady._meta;
  if (isRecord(part.notifications) && part.notifications.taskIds) {
    steady.notifications = {
      ...part.notifications,
      taskIds: items(part.notifications.taskIds).map(() => "(any)"),
    };
  }
  // The server chooses the keys of its questions.
  if (isRecord(part.inputResponses)) steady.inputResponses = Object.values(part.inputResponses);
  if (isRecord(part.inputRequests)) {
    steady.inputRequests = Object.values(part.inputRequests).map((one) =>
      isRecord(one) ? { params: {}, ...one } : one,
    );
  }
  return steady;
}

/** A message as it is compared. */
export function steady(message: JsonRecord): JsonRecord {
  const { id, params = {}, result, ...rest } = message;
  return { ...rest, params: steadyPart(params), result: steadyPart(result) };
}

/** The live stand-ins for recorded values, by the kind of value. */
export class StandIns {
  readonly #known = new Map<string, unknown>();

  /** Notes that one value stands for another. */
  set(kind: string, recorded: unknown, live: unknown): void {
    this.#known.set(kind + writeJson(recorded), live);
  }

  /** The live value for a recorded one; that same one if nothing stands in for it. */
  get(kind: string, recorded: unknown): unknown {
    const key = kind + writeJson(recorded);
    return this.#known.has(key) ? this.#known.get(key) : recorded;
  }
}

function subjectOf({ method, params }: RecordedMessage): string {
  return writeJson([method, params.name, params.uri, params.arguments]);
}

/** Learns what a live server minted in place of a recorded result's values. */
export function learn(
  standIns: StandIns,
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
    if (before !== undefined && after !== undefined) standIns.set(kind, before, after);
  }
  const [asked = [], asks = []] = both("inputRequests").map(members);
  asked.forEach(([key], at) => standIns.set("question", key, asks[at]?.[0] ?? key));
  if (request && dig(body, "result", "resultType") === "input_required") {
    standIns.set(`state${subjectOf(request)}`, ...both("requestState"));
  }
}

/** A recorded client's message, with the live server's values in it. */
export function forLiveServer(standIns: StandIns, message: RecordedMessage): JsonRecord {
  const { body, params } = message;
  if (!isRecord(body.params)) return body;
  const live: JsonRecord = {
    ...params,
    cursor: standIns.get("cursor", params.cursor),
    taskId: standIns.get("task", params.taskId),
  };
  if ((params.inputResponses ?? params.requestState) !== undefined) {
    live.requestState = standIns.get(`state${subjectOf(message)}`, params.requestState);
  }
  if (isRecord(params.inputResponses)) {
    const answers = members(params.inputResponses);
    live.inputResponses = Object.fromEntries(
      answers.map(([key, answer]) => [standIns.get("question", key), answer]),
    );
  }
  if (isRecord(params.notifications) && params.notifications.taskIds) {
    const taskIds = items(params.notifications.taskIds).map((id) => standIns.get("task", id));
    live.notifications = { ...params.notifications, taskIds };
  }
  return { ...body, params: live };
}

/** A recorded server's message, with the live client's id and progress token in it. */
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
