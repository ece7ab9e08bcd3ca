// Values that a peer makes up afresh in each run: ids, tokens, cursors and sealed state. They are
// left out of comparisons, and where one must be handed back, the live one takes the recorded one's place.
import { dig, isObject, items, members, objects, stringify } from "../../conformance/json.js";
import type { JsonObject } from "../../conformance/json.js";
import type { Message } from "../../conformance/model.js";
import { META } from "../../conformance/revisions.js";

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

function without(value: JsonObject, names: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(value).filter(([name]) => !names.includes(name)));
}

function unminted(value: JsonObject): JsonObject {
  const steady = without(value, UNCOMPARED);
  for (const name of OPAQUE) if (name in steady) steady[name] = "(any)";
  return steady;
}

/** Parameters or a result with what was minted taken out. */
export function steadyPart(part: unknown): unknown {
  if (!isObject(part)) return part;
  const steady = unminted(part);
  // Tasks in their early form come nested, and in lists.
  if (isObject(part.task)) steady.task = unminted(part.task);
  if (Array.isArray(part.tasks)) steady.tasks = objects(part.tasks).map(unminted);
  if (isObject(part._meta)) steady._meta = without(part._meta, UNCOMPARED);
  if (members(steady._meta).length === 0) delete steady._meta;
  if (isObject(part.notifications) && part.notifications.taskIds) {
    steady.notifications = {
      ...part.notifications,
      taskIds: items(part.notifications.taskIds).map(() => "(any)"),
    };
  }
  // The server chooses the keys of its questions.
  if (isObject(part.inputResponses)) steady.inputResponses = Object.values(part.inputResponses);
  if (isObject(part.inputRequests)) {
    steady.inputRequests = Object.values(part.inputRequests).map((one) =>
      isObject(one) ? { params: {}, ...one } : one,
    );
  }
  return steady;
}

/** A message as it is compared. */
export function steady(message: JsonObject): JsonObject {
  const { id, params = {}, result, ...rest } = message;
  return { ...rest, params: steadyPart(params), result: steadyPart(result) };
}

/** The live stand-ins for recorded values, by the kind of value. */
export class StandIns {
  readonly #known = new Map<string, unknown>();

  /** Notes that one value stands for another. */
  set(kind: string, recorded: unknown, live: unknown): void {
    this.#known.set(kind + stringify(recorded), live);
  }

  /** The live value for a recorded one; that same one if nothing stands in for it. */
  get(kind: string, recorded: unknown): unknown {
    const key = kind + stringify(recorded);
    return this.#known.has(key) ? this.#known.get(key) : recorded;
  }
}

function subjectOf({ method, params }: Message): string {
  return stringify([method, params.name, params.uri, params.arguments]);
}

/** Learns what a live server minted in place of a recorded result's values. */
export function learn(standIns: StandIns, { request, body }: Message, live: JsonObject): void {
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
export function forLiveServer(standIns: StandIns, message: Message): JsonObject {
  const { body, params } = message;
  if (!isObject(body.params)) return body;
  const live: JsonObject = {
    ...params,
    cursor: standIns.get("cursor", params.cursor),
    taskId: standIns.get("task", params.taskId),
  };
  if ((params.inputResponses ?? params.requestState) !== undefined) {
    live.requestState = standIns.get(`state${subjectOf(message)}`, params.requestState);
  }
  if (isObject(params.inputResponses)) {
    const answers = members(params.inputResponses);
    live.inputResponses = Object.fromEntries(
      answers.map(([key, answer]) => [standIns.get("question", key), answer]),
    );
  }
  if (isObject(params.notifications) && params.notifications.taskIds) {
    const taskIds = items(params.notifications.taskIds).map((id) => standIns.get("task", id));
    live.notifications = { ...params.notifications, taskIds };
  }
  return { ...body, params: live };
}

/** A recorded server's message, with the live client's id and progress token in it. */
export function forLiveClient({ kind, body, method }: Message, asked: JsonObject): JsonObject {
  const name = kind === "response" ? "result" : "params";
  const part = body[name];
  const live = kind === "response" && "id" in asked ? { ...body, id: asked.id } : { ...body };
  if (!isObject(part)) return live;
  const changes: JsonObject = {};
  if (method === "notifications/progress")
    changes.progressToken = dig(asked, "params", "_meta", "progressToken");
  if (isObject(part._meta) && META.subscription in part._meta) {
    changes._meta = { ...part._meta, [META.subscription]: asked.id };
  }
  return { ...live, [name]: { ...part, ...changes } };
}
