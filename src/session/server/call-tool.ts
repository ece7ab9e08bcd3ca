import type { TaskOutcome, TaskRun } from "../../extensions/tasks/run.js";
import { principalOf, requireScopes, ToolError } from "../../primitives/context.js";
import { CapabilityError, type Journal } from "../../primitives/handler-run.js";
import { errorResult, toResult } from "../../primitives/tool-results.js";
import { readToolArguments, type ToolEntry } from "../../primitives/tools.js";
import { limitText } from "../../protocol/limits.js";
import { TASKS } from "../../protocol/methods.js";
import { inputRequestToWire, toolResultToWire } from "../../protocol/wire.js";
import { andThen, isPromise, type MaybePromise } from "../../util/async.js";
import { copyJson } from "../../util/json/stringify.js";
import type { JsonObject } from "../../util/json/values.js";
import { isDeliberate, type ExecutionScope, type ServerCall } from "./call.js";
import { HandlerContext } from "./context.js";
import { askUntilDone, withQuestions, type Ask, type HandlerBody } from "./multi-round-trip.js";

/** Whether the client of this request can take a task. */
export function takesTasks({ settings }: ServerCall): boolean {
  return settings.features.tasks && Boolean(settings.clientCapabilities.extensions?.[TASKS]);
}

/** Refuses a client that cannot. */
export function requireTasks(call: ServerCall): void {
  if (!takesTasks(call)) throw new CapabilityError({ extensions: { [TASKS]: {} } });
}

/** Everything that comes before the handler: valid arguments, a yes, and the task's preparation. */
function admit(
  call: ServerCall,
  tool: ToolEntry,
  params: JsonObject,
  context: HandlerContext,
): MaybePromise<JsonObject> {
  const checked = readToolArguments(tool, params, call.settings.features);
  if (!tool.confirm && !tool.task?.prepare) return checked;
  return andThen(checked, async (args) => {
    if (tool.confirm && !(await context.confirm(await tool.confirm(args)))) {
      throw new ToolError(
        `The user did not confirm, so ${tool.definition.name} was not run. Do not try again unless they ask.`,
      );
    }
    await tool.task?.prepare?.(args, context);
    context.endPreparation();
    return args;
  });
}

function runHandler(
  call: ServerCall,
  tool: ToolEntry,
  args: JsonObject,
  context: HandlerContext,
): unknown {
  // The call may have been cancelled while its arguments were being checked.
  context.throwIfAborted();
  call.arrival.reply.began?.();
  const returned = tool.handler(args, context);
  const { timeoutMs } = tool;
  if (timeoutMs === undefined || !isPromise(returned)) return returned;
  // The handler may outlast its answer. A thenable such as a query runs each time that it is awaited.
  const running = Promise.resolve(returned);
  call.claim.hold(running);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      if (context.over) return;
      const error = new ToolError(
        `${tool.definition.name} did not finish within its limit of ${timeoutMs} ms (timeoutMs). It may be partly done.`,
      );
      reject(error);
      context.abort(error);
    }, timeoutMs);
    void running.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

function bodyOf(call: ServerCall, tool: ToolEntry): HandlerBody {
  return (params, context) => {
    const args = admit(call, tool, params, context);
    const returned = andThen(args, (ready) => runHandler(call, tool, ready, context));
    const result = andThen(returned, (value) => toResult(tool.output, value));
    return andThen(result, (ready) => toolResultToWire(ready, call.settings.features));
  };
}

/** A tool's failure is a result that the model reads, unless it is a fault in the request itself. */
function failureOf(call: ServerCall, tool: ToolEntry, thrown: unknown): object {
  if (thrown instanceof ToolError) return errorResult(thrown.message);
  if (thrown instanceof CapabilityError && call.settings.features.era === "handshake")
    return errorResult(thrown.message);
  if (isDeliberate(thrown)) throw thrown;
  return errorResult(call.core.report(thrown, `the tool ${tool.definition.name}`));
}

/** Runs the same body as a task. Its questions now travel inside the task. */
function runAsTask(
  call: ServerCall,
  tool: ToolEntry,
  journal: Journal,
  run: TaskRun,
): Promise<TaskOutcome> {
  const body = bodyOf(call, tool);
  const scope: ExecutionScope = {
    signal: run.signal,
    highest: undefined,
    abort: (reason) => run.abort(reason),
    progress: (progress) => run.progress(progress),
    log() {},
  };
  const ask: Ask = (questions) =>
    run.ask(
      new Map(
        [...questions].map(([key, question]) => [
          key,
          inputRequestToWire(question, call.settings.features),
        ]),
      ),
    );
  const work = async (): Promise<object> => {
    const first = await new HandlerContext(call, scope, journal).run((context) =>
      body(call.freshParams(), context),
    );
    return askUntilDone(call, scope, body, ask, first);
  };
  // What a cancelled handler throws is no fault, and nobody is waiting for it.
  const isCancelled = (thrown: unknown): boolean =>
    scope.signal.aborted && !(thrown instanceof ToolError);
  return work()
    .catch((thrown: unknown) => (isCancelled(thrown) ? {} : failureOf(call, tool, thrown)))
    .then((result) => ({ result: copyJson({ ...result, resultType: "complete" }) }))
    .catch((thrown: unknown) => {
      const { code, message, data } = call.errorFor(thrown);
      return { error: { code, message, data } };
    });
}

async function startTask(call: ServerCall, tool: ToolEntry, journal: Journal): Promise<object> {
  const { core, claim } = call;
  const { task, run } = await core.tasks.start(principalOf(call.arrival.caller)?.id);
  // If the call ends before its answer, nobody will ever learn of this task.
  if (call.done) run.cancel();
  else call.signal.addEventListener("abort", () => run.cancel());
  const abandon = (limit: "shutdownMs" | "drainMs"): void =>
    void run.fail(`the server is shutting down, and it outlasted ${limitText(core.limits, limit)}`);
  claim.isTask = true;
  claim.work = { cancel() {}, windDown() {}, abandon };
  run.signal.addEventListener("abort", () => claim.abort());
  claim.hold(runAsTask(call, tool, journal, run).then((outcome) => run.complete(outcome)));
  return { resultType: "task", ...task };
}

/** Questions that come before the handler are asked in the call itself, as the extension advises. */
async function callAsTask(call: ServerCall, tool: ToolEntry): Promise<object> {
  const outcome = await withQuestions(call, async (params, context) => {
    await admit(call, tool, params, context);
    return { admitted: await context.closeJournal() };
  });
  return "admitted" in outcome && !call.done
    ? startTask(call, tool, outcome.admitted as Journal)
    : outcome;
}

/** Serves `tools/call`. */
export function callTool(call: ServerCall, name: string): MaybePromise<object> {
  const tool = call.core.tools.find(name);
  requireScopes(call.arrival.caller, tool.scopes);
  try {
    if (tool.task?.required) requireTasks(call);
    const outcome =
      tool.task && takesTasks(call)
        ? callAsTask(call, tool)
        : withQuestions(call, bodyOf(call, tool));
    if (!isPromise(outcome)) return outcome;
    return outcome.then(undefined, (thrown: unknown) =>
      call.done ? {} : failureOf(call, tool, thrown),
    );
  } catch (thrown) {
    return failureOf(call, tool, thrown);
  }
}
