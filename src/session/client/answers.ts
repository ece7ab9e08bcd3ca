// A question is answered the same way whether it came as a request, in a result or in a task.
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { abortable } from "../../primitives/async.js";
import { TASKS } from "../../protocol/methods.js";
import type { ClientCapabilities } from "../../protocol/model.js";
import {
  answerProblem,
  fieldsOf,
  isQuestion,
  missingCapabilities,
  type ElicitParams,
  type Question,
} from "../../protocol/questions.js";
import type { Traits } from "../../protocol/revisions.js";
import { messageOf, quote } from "../../protocol/text.js";
import { samplingBlockToWire } from "../../protocol/wire.js";
import { ClientError } from "./errors.js";
import type { ClientOptions } from "./options.js";

const CALLBACKS = new Map<unknown, "elicit" | "sample" | "roots">([
  ["elicitation/create", "elicit"],
  ["sampling/createMessage", "sample"],
  ["roots/list", "roots"],
]);

/** What a client declares under a revision: what its callbacks can answer, and what its user adds. */
export function declaredCapabilities(options: ClientOptions, traits: Traits): ClientCapabilities {
  const { elicit, sample, roots, capabilities = {}, tasks = true } = options;
  const modes = traits.elicitation === "forms and URLs" && capabilities.elicitation;
  const extensions = { ...(tasks && traits.tasks && { [TASKS]: {} }), ...capabilities.extensions };
  return {
    ...capabilities,
    elicitation: elicit && traits.elicitation !== "none" ? modes || {} : undefined,
    sampling: sample && ((traits.samplingTools && capabilities.sampling) || {}),
    roots: roots && (traits.era === "handshake" ? { listChanged: true } : {}),
    extensions: Object.keys(extensions).length > 0 ? extensions : undefined,
  };
}

/** The question in a server's value. Throws unless it is one that this client offered to answer. */
export function readQuestion(value: unknown, options: ClientOptions, traits: Traits): Question {
  const method = isObject(value) ? value.method : undefined;
  const callback = CALLBACKS.get(method);
  if (!callback || !options[callback]) {
    const hint = callback ? ` This client has no "${callback}" callback.` : "";
    throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.${hint}`);
  }
  if (!isQuestion(value)) throw invalidParams(`The parameters of ${method} are malformed.`);
  const missing = missingCapabilities(value, declaredCapabilities(options, traits), traits);
  if (!missing) return value;
  throw invalidParams(`This client did not declare the capability ${JSON.stringify(missing)}.`);
}

function withDefaults(params: ElicitParams, { action, content }: JsonObject): JsonObject {
  if (action !== "accept" || params.mode === "url") return { action };
  const defaults = fieldsOf(params.requestedSchema).map(([name, field]) => [name, field.default]);
  const given = Object.entries(isObject(content) ? content : {}).filter(([, one]) => one != null);
  return { action, content: Object.fromEntries([...defaults, ...given]) };
}

async function callBack(
  question: Question,
  { elicit, sample, roots }: ClientOptions,
  traits: Traits,
  signal: AbortSignal,
): Promise<unknown> {
  if (question.method === "roots/list") {
    const listed = await roots?.({ signal });
    const stray = listed?.find((root) => !String(root.uri).startsWith("file://"));
    if (stray) throw new TypeError(`A root is a file:// URI, which ${quote(stray.uri)} is not.`);
    return { roots: listed };
  }
  if (question.method === "elicitation/create") return elicit?.(question.params, { signal });
  const result = await sample?.(question.params, { signal });
  if (traits.samplingTools || !result?.content) return result;
  const [only, ...more] = [result.content].flat();
  if (only && more.length === 0) return { ...result, content: samplingBlockToWire(only, traits) };
  throw new TypeError(`Under ${traits.revision} the sample callback must return one block.`);
}

/** Puts a question to the user's callback. */
export async function answer(
  question: Question,
  options: ClientOptions,
  traits: Traits,
  signal: AbortSignal,
): Promise<JsonObject> {
  const given = await abortable(callBack(question, options, traits, signal), signal);
  const problem = answerProblem(question.method, given);
  if (problem || !isObject(given)) {
    throw new TypeError(
      `The ${CALLBACKS.get(question.method)} callback gave a wrong answer: ${problem}.`,
    );
  }
  return question.method === "elicitation/create" ? withDefaults(question.params, given) : given;
}

/** Puts the pages that an error lists to the user. False unless all can be asked, and are accepted. */
export async function visitPages(
  data: unknown,
  options: ClientOptions,
  traits: Traits,
  signal: AbortSignal,
): Promise<boolean> {
  const pages: unknown[] =
    isObject(data) && Array.isArray(data.elicitations) ? data.elicitations : [];
  if (!declaredCapabilities(options, traits).elicitation?.url) return false;
  for (const params of pages) {
    const question = { method: "elicitation/create", params };
    if (!isQuestion(question) || !isObject(params) || params.mode !== "url") return false;
    if ((await answer(question, options, traits, signal)).action !== "accept") return false;
  }
  return pages.length > 0;
}

/** Answers a set of `inputRequests`, under their keys. If one fails, the others are withdrawn. */
export async function answerAll(
  requests: JsonObject,
  options: ClientOptions,
  traits: Traits,
  signal?: AbortSignal,
): Promise<JsonObject> {
  const questions = Object.entries(requests).map(([key, request]): [string, Question] => {
    try {
      return [key, readQuestion(request, options, traits)];
    } catch (cause) {
      const message = `The server's question ${quote(key)} cannot be answered. ${messageOf(cause)}`;
      throw new ClientError("invalid", message, { cause });
    }
  });
  const failed = new AbortController();
  const either = signal ? AbortSignal.any([signal, failed.signal]) : failed.signal;
  const answers = questions.map(async ([key, question]) => [
    key,
    await answer(question, options, traits, either),
  ]);
  try {
    return Object.fromEntries(await Promise.all(answers));
  } catch (error) {
    failed.abort(error);
    throw error;
  }
}
