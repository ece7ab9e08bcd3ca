import type { Context } from "../../../primitives/context.js";
import type { SchemaCompiler } from "../../../schema/compiler.js";
import type { Outcome, Retry } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { HandlerAttempt } from "./handler-attempt.js";
import { HandlerContext } from "./handler-context.js";

/** Runs the handler of a resource or a prompt, and runs it again for each round of input. */
export function runHandler(
  call: ServerCall,
  schemas: SchemaCompiler,
  retry: Retry | undefined,
  handler: (context: Context, attempt: HandlerAttempt) => Outcome,
): Outcome {
  const again = (next: Retry): Outcome => runHandler(call, schemas, next, handler);
  const attempt = new HandlerAttempt(call, { schemas, scope: call, retry, again });
  try {
    return attempt.settle(handler(new HandlerContext(attempt), attempt));
  } catch (thrown) {
    return attempt.settleThrown(thrown);
  }
}
