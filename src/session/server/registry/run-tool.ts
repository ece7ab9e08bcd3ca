// `tools/call` on a registered tool: check the arguments, get the user's confirmation if the tool
// wants one, run the handler, and make a result of what it returns. A failure of the tool is a
// result with `isError`, which the model can read. A fault in the request is a JSON-RPC error.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#calling-tools
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#error-handling
import { isOwnError } from "../../../jsonrpc/errors.js";
import { ToolError, type Context } from "../../../primitives/context.js";
import { errorResult, toResult } from "../../../primitives/tool-results.js";
import { readToolArguments, type ToolEntry } from "../../../primitives/tools.js";
import { CapabilityError } from "../../../protocol/errors.js";
import { andThen, isPromise, type MaybePromise } from "../../../util/async.js";
import { isObject, type JsonObject } from "../../../util/json/values.js";
import type { Outcome, Retry } from "../../provider.js";
import type { ExecutionScope, ServerCall } from "../call.js";
import { HandlerAttempt } from "./handler-attempt.js";
import { HandlerContext } from "./handler-context.js";

/** Runs a tool once. It runs within its call, unless an extension gives it another scope. */
export function runTool(
  call: ServerCall,
  tool: ToolEntry,
  retry: Retry | undefined,
  scope: ExecutionScope = call,
): Outcome {
  const attempt = new HandlerAttempt(call, {
    schemas: tool.schemas,
    scope,
    retry,
    again: (next) => runTool(call, tool, next, scope),
    resultOf: (returned) => toResult(tool.output, returned),
    errorResultOf: (thrown) => toolErrorOf(call, scope, thrown),
  });
  const context = new HandlerContext(attempt);
  let returned: unknown;
  try {
    const args = prepareTool(tool, attempt, context);
    returned = isPromise(args)
      ? args.then((ready) => invoke(tool, ready, attempt, context))
      : invoke(tool, args, attempt, context);
  } catch (thrown) {
    return attempt.settleThrown(thrown);
  }
  return attempt.settle(returned);
}

/** Does all that comes before the handler, and gives the arguments that the handler gets. */
export function prepareTool(
  tool: ToolEntry,
  attempt: HandlerAttempt,
  context: Context,
): MaybePromise<JsonObject> {
  const { call } = attempt;
  const name = nameOf(call);
  const checked = readToolArguments(tool, name, call.copyArguments(), call.settings.features);
  if (!tool.confirm && !tool.prepare) return checked;
  return andThen(checked, async (args) => {
    if (tool.confirm && !(await isConfirmed(attempt, await tool.confirm(args, context)))) {
      throw new ToolError(
        `The user did not confirm, so ${name} was not run. Do not try again unless they ask.`,
      );
    }
    await tool.prepare?.(args, context);
    attempt.replay.steps.endPreparation();
    return args;
  });
}

/** Gives the name by which the client knows the tool, with the prefix of its mount. */
function nameOf(call: ServerCall): string {
  return call.root.params.name as string;
}

/** Asks the user to confirm. A refusal is always used, and a yes only if this message was shown. */
async function isConfirmed(attempt: HandlerAttempt, message: string): Promise<boolean> {
  const params = { message, requestedSchema: { type: "object", properties: {} } };
  const request = { method: "elicitation/create", params } as const;
  const isYes = (answer: unknown): boolean => isObject(answer) && answer.action === "accept";
  return isYes(await attempt.ask("tool_confirmation", request, (answer) => !isYes(answer)));
}

/** Calls the user's handler, within the tool's time limit if it has one. */
function invoke(
  tool: ToolEntry,
  args: JsonObject,
  attempt: HandlerAttempt,
  context: Context,
): unknown {
  const { call, scope } = attempt;
  // The call may have been cancelled while its arguments were being checked.
  if (scope.done) scope.signal.throwIfAborted();
  call.source.reply.began?.();
  const returned = tool.handler(args, context);
  const { timeoutMs } = tool;
  if (!isPromise(returned) || timeoutMs === undefined) return returned;
  // A thenable such as a database query runs each time that it is awaited, so it is awaited once.
  const running = Promise.resolve(returned);
  // The handler may outlast its answer, and the server waits for it before closing.
  call.claim.hold(running);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      if (attempt.over) return;
      const error = new ToolError(
        `${nameOf(call)} did not finish within its limit of ${timeoutMs} ms (timeoutMs). It may be partly done.`,
      );
      reject(error);
      scope.abort(error);
    }, timeoutMs);
    void running.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

/**
 * Turns a `ToolError` into a result with `isError`. Any other exception passes, so that middleware
 * sees it, and the call then knows to make a tool error of it.
 */
export function toolErrorOf(call: ServerCall, scope: ExecutionScope, thrown: unknown): object {
  // The handshake era has no error for a missing capability.
  const isMissing = thrown instanceof CapabilityError && call.settings.features.era === "handshake";
  if (thrown instanceof ToolError || isMissing) return errorResult(thrown.message);
  // What a cancelled handler throws is no fault, and nobody is waiting for it.
  if (!isOwnError(thrown) && !scope.done) call.root.hasToolFailed = true;
  throw thrown;
}
