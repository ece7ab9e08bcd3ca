// A `tools/call` that becomes a task. The confirmation and `prepare` run in the call itself, as the
// extension advises, so their input requests make ordinary round trips. The task then runs the tool
// from the top with that journal, and its own input requests travel inside the task.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import type { ToolEntry } from "../../primitives/tools.js";
import { principalOf } from "../../protocol/caller.js";
import { limitText } from "../../protocol/limits.js";
import { inputRequestToWire, resultToWire } from "../../protocol/wire.js";
import { InputRequired, type Outcome, type Retry } from "../../session/provider.js";
import type { ExecutionScope, ServerCall } from "../../session/server/call.js";
import { throughWrappers, type Wrapper } from "../../session/server/middleware.js";
import { askUntilDone, type Ask } from "../../session/server/multi-round-trip.js";
import { runHandler } from "../../session/server/registry/handler-context.js";
import { prepareTool, runTool } from "../../session/server/registry/run-tool.js";
import { andThen } from "../../util/async.js";
import { copyJson } from "../../util/json/stringify.js";
import type { JsonObject } from "../../util/json/values.js";
import type { ClosingLimit } from "../../util/running-work.js";
import type { TaskOutcome, TaskRun } from "./run.js";
import type { Tasks } from "./tasks.js";

/** What middleware wants to have around the work of each call's task, outermost first. */
const wrappersOf = new WeakMap<ServerCall, Wrapper[]>();

/** Adds a wrapper around the work of the task that a call may become. */
export function wrapTaskOf({ root }: ServerCall, wrapper: Wrapper): void {
  if (typeof wrapper !== "function") throw new TypeError("wrapTask takes a function.");
  wrappersOf.set(root, [...(wrappersOf.get(root) ?? []), wrapper]);
}

/** Serves a call whose client takes tasks. */
export function callAsTask(
  tasks: Tasks,
  call: ServerCall,
  tool: ToolEntry,
  retry: Retry | undefined,
): Outcome {
  const prepared = runHandler(call, tool.schemas, retry, async (context, attempt) => {
    await prepareTool(tool, attempt, context);
    return attempt.replay.close();
  });
  return andThen(prepared, (state) =>
    state instanceof InputRequired
      ? state
      : startTask(tasks, call, (scope) =>
          runTool(call, tool, { state, responses: new Map() }, scope),
        ),
  );
}

/** Begins the work of a task. It answers as a provider does. */
type TaskWork = (scope: ExecutionScope) => Outcome;

/** Answers a call with a new task, in which some work then runs. */
export async function startTask(tasks: Tasks, call: ServerCall, begin: TaskWork): Promise<object> {
  const { server, claim } = call;
  if (call.done) throw call.signal.reason;
  const { task, run } = await tasks.start(principalOf(call.source.caller)?.id);
  // If the call ends before its answer, nobody will ever learn of this task.
  if (call.done) run.cancel();
  else call.signal.addEventListener("abort", () => run.cancel());
  const abandon = (limit: ClosingLimit): void =>
    void run.fail(
      `the server is shutting down, and it outlasted ${limitText(server.limits, limit)}`,
    );
  // The task takes the place of the call in the server's count of running work.
  claim.isDetached = true;
  claim.work = { cancel() {}, windDown() {}, abandon };
  run.signal.addEventListener("abort", () => claim.abort());
  claim.hold(runInTask(call, begin, run).then((outcome) => run.complete(outcome, claim)));
  return { resultType: "task", ...task };
}

async function runInTask(call: ServerCall, begin: TaskWork, run: TaskRun): Promise<TaskOutcome> {
  const { features } = call.settings;
  const scope = scopeOf(run);
  const ask: Ask = (requests) =>
    run.ask(new Map([...requests].map(([key, one]) => [key, inputRequestToWire(one, features)])));
  const work = async (): Promise<JsonObject> => {
    const first = await begin(scope);
    const result = await askUntilDone(call.root, scope, first, ask);
    return resultToWire(call.method, result, features) as JsonObject;
  };
  const completed = (result: object): TaskOutcome => ({
    result: copyJson({ ...result, resultType: "complete" }),
  });
  try {
    return completed(await throughWrappers(wrappersOf.get(call.root) ?? [], call, work));
  } catch (thrown) {
    // A task that was cancelled has ended already, and what its handler throws is no fault.
    if (scope.done) return { result: {} };
    if (call.isToolError(thrown)) return completed(call.toolErrorFor(thrown));
    const { code, message, data } = call.errorFor(thrown);
    return { error: { code, message, data } };
  }
}

/** Progress becomes the task's status, which may repeat a value. A task has no log. */
function scopeOf(run: TaskRun): ExecutionScope {
  let highest = -Infinity;
  return {
    signal: run.signal,
    get done() {
      return run.signal.aborted;
    },
    abort: (reason) => run.abort(reason),
    progress(report) {
      if (report.progress < highest) return;
      highest = report.progress;
      run.progress(report);
    },
    log() {},
  };
}
