// The `context` that the handler of a tool, a resource or a prompt gets. It checks what the handler
// asks, and `HandlerAttempt` decides whether the answer is already known.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
import { invalidParams } from "../../../jsonrpc/errors.js";
import { readMessage } from "../../../primitives/content.js";
import type { Context } from "../../../primitives/context.js";
import type { Schema } from "../../../primitives/tools.js";
import type {
  ElicitParams,
  Root,
  SampleParams,
  SampleResult,
} from "../../../protocol/input-requests.js";
import { formProblem, toolUseProblem } from "../../../protocol/input-rules.js";
import type { SchemaCompiler } from "../../../schema/compiler.js";
import { ValueError, type JsonObject } from "../../../util/json/values.js";
import { ELICIT_PARAMS, SAMPLE_PARAMS } from "../../../util/option-names.js";
import { validateOptionNames } from "../../../util/options.js";
import { quote } from "../../../util/text.js";
import type { Outcome, Retry } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";
import { HandlerAttempt, validateInputRequest } from "./handler-attempt.js";

/** The context of one run of a handler. */
export class HandlerContext extends CallContext implements Context {
  readonly #attempt: HandlerAttempt;

  constructor(attempt: HandlerAttempt) {
    super(attempt.call, attempt.scope, attempt);
    this.#attempt = attempt;
  }

  get elicit(): Context["elicit"] {
    return (key, params) => markHandled(this.#elicit(key, params)) as Promise<never>;
  }

  get sample(): Context["sample"] {
    return (key, params) => markHandled(this.#sample(key, params));
  }

  get roots(): Context["roots"] {
    return (key) => {
      const asked = this.#attempt.ask<{ roots: Root[] }>(key, { method: "roots/list" });
      return markHandled(asked.then(({ roots }) => roots));
    };
  }

  get once(): Context["once"] {
    return (key, step) => this.#attempt.replay.once(key, step) as Promise<never>;
  }

  async #elicit(key: string, given: ElicitParams<Schema>): Promise<JsonObject> {
    validateOptionNames("elicit", given, ELICIT_PARAMS);
    const schema = given?.mode === "url" ? undefined : given?.requestedSchema;
    const parser = schema && this.#attempt.schemas.parser(schema, "input");
    const form: JsonObject | undefined = parser && { ...parser.json, $schema: undefined };
    const params = (form ? { ...given, requestedSchema: form } : given) as ElicitParams;
    const problem = form && formProblem(form);
    if (problem) throw new ValueError(`The form ${quote(key)} ${problem}`);
    const answer = await this.#attempt.ask<JsonObject>(key, {
      method: "elicitation/create",
      params,
    });
    if (answer.action !== "accept") return { action: answer.action };
    const content = answer.content ?? {};
    const parsed = await parser?.parse(content);
    if (parsed?.problem !== undefined)
      throw invalidParams(`Invalid answer to ${quote(key)}: ${parsed.problem}`);
    return { action: "accept", content: parsed?.value ?? content };
  }

  async #sample(key: string, given: SampleParams): Promise<SampleResult> {
    validateOptionNames("sample", given, SAMPLE_PARAMS);
    const method = "sampling/createMessage";
    validateInputRequest(key, { method, params: given });
    const problem = toolUseProblem(given);
    if (problem) throw new ValueError(`In the messages of ${quote(key)}, ${problem}`);
    // Where a client can declare that it includes context, one that has not is not asked for it.
    const { features, clientCapabilities } = this.#attempt.call.settings;
    const isUnwanted = features.samplingTools && !clientCapabilities.sampling?.context;
    const includeContext = isUnwanted ? undefined : given.includeContext;
    const params = { ...given, messages: given.messages.map(readMessage), includeContext };
    return this.#attempt.ask(key, { method, params });
  }
}

/** Runs the handler of a resource or a prompt, and runs it again for each round of input. */
export function runHandler(
  call: ServerCall,
  schemas: SchemaCompiler,
  retry: Retry | undefined,
  handler: (context: Context, attempt: HandlerAttempt) => Outcome,
): Outcome {
  const attempt = new HandlerAttempt(call, {
    schemas,
    scope: call,
    retry,
    again: (next) => runHandler(call, schemas, next, handler),
    resultOf: (returned) => returned as object,
    errorResultOf(thrown) {
      throw thrown;
    },
  });
  let returned: Outcome;
  try {
    returned = handler(new HandlerContext(attempt), attempt);
  } catch (thrown) {
    return attempt.settleThrown(thrown);
  }
  return attempt.settle(returned);
}

/** A handler may start two input requests, be stopped at the first, and never await the second. */
function markHandled<T>(request: Promise<T>): Promise<T> {
  request.catch(() => {});
  return request;
}
