// Follows an upstream's task to its result, as one call.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { finishOwnTask, readTask } from "../extensions/tasks/client.js";
import { inputRequestToWire } from "../protocol/wire.js";
import { abortable } from "../util/async.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import type { Hop } from "./hop.js";
import { readQuestions } from "./questions.js";
import type { RelayedCall } from "./relayed-call.js";

/** Asks the upstream to stop a task whose result nobody will take. */
export function cancelUpstreamTask({ connection, meta }: Hop, taskId: unknown): void {
  connection.session.connection.request("tasks/cancel", { taskId }, { meta }).catch(() => {});
}

/** Polls a task, and passes its progress and its questions on. */
export async function followUpstreamTask(
  hop: Hop,
  relayed: RelayedCall,
  created: JsonObject,
): Promise<JsonObject> {
  const { call, visit, connection, meta } = hop;
  const respond = async (inputRequests: JsonObject, signal: AbortSignal): Promise<JsonObject> => {
    const answers = [...readQuestions(hop, inputRequests)].map(async ([key, request]) => {
      const { method, params } = inputRequestToWire(request, call.settings.features);
      const answer =
        visit.outbox?.request(method, params, signal, call) ??
        new Promise((resolve, reject) => relayed.ask({ request, signal, resolve, reject }));
      return [key, await abortable(answer, signal)];
    });
    return Object.fromEntries(await Promise.all(answers));
  };
  const result = await finishOwnTask(connection.session, readTask(created), {
    signal: relayed.signal,
    meta,
    totalMs: Infinity,
    respond,
    onProgress: (progress) => relayed.notify("notifications/progress", { ...progress }),
  });
  return { ...result };
}

/**
 * Calls a tool that can only run as one of the experimental tasks of the handshake era, and waits.
 * Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks#retrieving-task-results
 */
export async function callAsExperimentalTask(
  hop: Hop,
  relayed: RelayedCall,
  params: JsonObject,
): Promise<JsonObject> {
  const created = await hop.send(relayed, "tools/call", { ...params, task: {} });
  if (!isObject(created.task)) return created;
  const { taskId } = created.task;
  return hop.send(relayed, "tasks/result", { taskId }).catch((error: unknown) => {
    if (relayed.isCancelled) cancelUpstreamTask(hop, taskId);
    throw error;
  });
}
