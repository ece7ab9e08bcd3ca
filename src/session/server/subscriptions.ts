import { encode } from "../../jsonrpc/codec.js";
import { invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { principalOf, requireScopes } from "../../primitives/context.js";
import { findResource } from "../../primitives/resources.js";
import { isFinished } from "../../protocol/input-requests.js";
import { limitText } from "../../protocol/limits.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import { LISTS, type ListKind, type ServerCapabilities } from "../../protocol/types.js";
import { isObject } from "../../util/json/values.js";
import type { ServerCall } from "./call.js";
import { requireTasks } from "./call-tool.js";
import { notificationOf } from "./changes.js";
import { noRoom } from "./running-work.js";

/** What following one resource, or one task, holds beside its name. */
const URI_BYTES = 64;
const WATCH_BYTES = 2048;

/** The lists whose changes a server has promised to announce. */
export function announcedLists(capabilities: ServerCapabilities): ListKind[] {
  return LISTS.filter((list) => capabilities[list]?.listChanged);
}

/** Hearing that a resource changed takes the same scopes as reading it. */
export function requireAccess(call: ServerCall, uri: string): void {
  const { caller } = call.arrival;
  if (caller === "local") return;
  requireScopes(caller, findResource(call.core.resources.entries, uri)?.resource.scopes);
}

function readNames(call: ServerCall, field: string, names: unknown = []): string[] {
  const { limits } = call.core;
  if (!Array.isArray(names) || !names.every((name) => typeof name === "string")) {
    throw invalidParams(`"${field}" must be a list of strings.`);
  }
  if (names.length <= limits.subscriptions) return [...new Set(names)];
  throw invalidParams(`"${field}" is longer than ${limitText(limits, "subscriptions")}.`);
}

/** The tasks among these that exist and are the caller's. */
async function ownTasks(call: ServerCall, taskIds: string[]): Promise<string[]> {
  requireTasks(call);
  const owner = principalOf(call.arrival.caller)?.id;
  const find = (taskId: string): Promise<string[]> =>
    call.core.tasks.get(taskId, owner).then(
      () => [taskId],
      (error: unknown) =>
        error instanceof RpcError && error.code === McpCode.Unavailable
          ? Promise.reject(error)
          : [],
    );
  return (await Promise.all(taskIds.map(find))).flat();
}

/** Serves `subscriptions/listen`: a request that is only answered when the server ends it. */
export async function listen(call: ServerCall): Promise<object> {
  const { core: core } = call;
  const filter = call.params.notifications;
  if (!isObject(filter)) throw invalidParams('"notifications" must be an object.');
  const lists = announcedLists(core.capabilities).filter(
    (list) => filter[`${list}ListChanged`] === true,
  );
  const wanted = readNames(call, "resourceSubscriptions", filter.resourceSubscriptions);
  const uris = new Set(core.capabilities.resources?.subscribe ? wanted : []);
  for (const uri of uris) requireAccess(call, uri);
  const taskIds =
    filter.taskIds === undefined
      ? undefined
      : await ownTasks(call, readNames(call, "taskIds", filter.taskIds));
  const bytes = uris.size * URI_BYTES + (taskIds?.length ?? 0) * WATCH_BYTES;
  if (!call.claim.grow(bytes)) throw noRoom(core.limits);
  if (core.store.shared) await core.changes.join();
  if (call.done) return {};

  const _meta = { [Meta.subscriptionId]: call.id };
  const acknowledged = call.notify("notifications/subscriptions/acknowledged", {
    _meta,
    notifications: {
      ...Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true])),
      resourceSubscriptions: uris.size > 0 ? [...uris] : undefined,
      taskIds,
    },
  });
  if (!acknowledged)
    throw invalidParams("A subscription needs a client that reads an event stream.");

  return new Promise((resolve) => {
    const tell = (method: string, params: { _meta?: object; uri?: string }): boolean => {
      // A subscriber that has stalled is dropped, and learns so when it reads again.
      const taken = call.notify(method, { ...params, _meta: { ...params._meta, ..._meta } });
      if (!taken) end();
      return taken;
    };
    const stops = (taskIds ?? []).map((taskId) => {
      const stop = core.tasks.watch(taskId, (task) => {
        if (task && tell("notifications/tasks", task)) core.tasks.collect(task);
        if (!task || isFinished(task)) stop();
      });
      return stop;
    });
    stops.push(
      core.changes.listen(
        (change) => {
          if (!(change.list ? lists.includes(change.list) : uris.has(change.uri))) return;
          const { method, params } = notificationOf(change);
          tell(method, params);
        },
        () => [...lists.map((list) => ({ list })), ...[...uris].map((uri) => ({ uri }))],
      ),
    );
    const end = (): void => {
      for (const stop of stops) stop();
      resolve({ _meta });
      if (call.done || !call.arrival.session) return;
      // A pipe has no stream to close, so the spec has the server cancel the request too. The
      // result goes first: it is what tells a client that the end was graceful.
      call.succeed({ _meta });
      const params = { requestId: call.id, _meta };
      call.arrival.reply.send(
        encode({ kind: "notification", method: "notifications/cancelled", params }),
      );
    };
    call.signal.addEventListener("abort", end);
    call.onWindDown = end;
  });
}
