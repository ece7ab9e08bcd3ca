// A question is answered the same way whether it came as a request, in a result or in a task.
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { readMessage } from "../../primitives/content.js";
import {
  fieldsOf,
  isInputRequest,
  missingCapabilities,
  responseProblem,
  type ElicitParams,
  type InputRequest,
  type SamplingMessage,
} from "../../protocol/input-requests.js";
import { contentProblem, toolUseProblem } from "../../protocol/input-rules.js";
import { resolveLimits } from "../../protocol/limits.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { ClientCapabilities } from "../../protocol/types.js";
import { samplingBlockToWire } from "../../protocol/wire.js";
import { SchemaCompiler } from "../../schema/compiler.js";
import { abortable } from "../../util/async.js";
import { copyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, quote } from "../../util/text.js";
import type { ClientExtension } from "../extension.js";
import { ClientError } from "./errors.js";
import type { BaseClientOptions } from "./options.js";

const CALLBACKS = new Map<unknown, "elicit" | "sample" | "roots">([
  ["elicitation/create", "elicit"],
  ["sampling/createMessage", "sample"],
  ["roots/list", "roots"],
]);

/** What a client declares under a revision: what its callbacks can answer, and what its user adds. */
export function declaredCapabilities(
  options: BaseClientOptions,
  features: RevisionFeatures,
  known: readonly ClientExtension[] = [],
): ClientCapabilities {
  const { elicit, sample, roots, capabilities = {} } = options;
  const modes = features.elicitation === "forms and URLs" && capabilities.elicitation;
  const declared = known.filter(({ isDeclared, era }) => isDeclared && era === features.era);
  const extensions = {
    ...Object.fromEntries(declared.map(({ id }) => [id, {}])),
    ...capabilities.extensions,
  };
  return {
    ...capabilities,
    elicitation: elicit && features.elicitation !== "none" ? modes || {} : undefined,
    sampling: sample && ((features.samplingTools && capabilities.sampling) || {}),
    roots: roots && (features.era === "handshake" ? { listChanged: true } : {}),
    extensions: Object.keys(extensions).length > 0 ? extensions : undefined,
  };
}

/** The question in a server's value. Throws unless it is one that this client offered to answer. */
export function readInputRequest(
  value: unknown,
  options: BaseClientOptions,
  features: RevisionFeatures,
): InputRequest {
  const method = isObject(value) ? value.method : undefined;
  const callback = CALLBACKS.get(method);
  if (!callback || !options[callback]) {
    const hint = callback ? ` This client has no "${callback}" callback.` : "";
    throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.${hint}`);
  }
  if (!isInputRequest(value)) throw invalidParams(`The parameters of ${method} are malformed.`);
  // The spec has a client refuse such a request. Inside a result there is no way to say so.
  const isRequest =
    value.method === "sampling/createMessage" && features.inputRequests === "server requests";
  const problem = isRequest && toolUseProblem(value.params);
  if (problem) throw invalidParams(`In the messages of ${method}, ${problem}.`);
  const missing = missingCapabilities(value, declaredCapabilities(options, features), features);
  if (!missing) return value;
  throw invalidParams(`This client did not declare the capability ${JSON.stringify(missing)}.`);
}

/** The answer to an elicitation as it is sent: with the form's defaults, and checked against the form. */
async function filledIn(
  params: ElicitParams,
  { action, content: entered }: JsonObject,
  { limits, validator }: BaseClientOptions,
): Promise<JsonObject> {
  if (action !== "accept" || params.mode === "url") return { action };
  const form = params.requestedSchema;
  const defaults = fieldsOf(form).map(([name, field]) => [name, field.default]);
  const given = Object.entries(copyJson({ content: entered ?? {} }).content);
  const content = Object.fromEntries([...defaults, ...given].filter(([, one]) => one != null));
  // A form that cannot be judged is the server's to check, and so are its own defaults.
  const judge = async (): Promise<string | undefined> => {
    const required = [form.required ?? []].flat().filter((name) => !(String(name) in content));
    const parser = new SchemaCompiler(resolveLimits(limits), validator).parser(
      { ...form, required },
      "peer",
    );
    return (await parser.parse(Object.fromEntries(given.filter(([, one]) => one != null)))).problem;
  };
  const problem = contentProblem(content) ?? (await judge().catch(() => undefined));
  if (problem)
    throw invalidParams(`The answer does not fit the form, and was not sent: ${problem}`);
  return { action, content };
}

async function callBack(
  question: InputRequest,
  { elicit, sample, roots }: BaseClientOptions,
  features: RevisionFeatures,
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
  if (features.samplingTools || !result?.content) return result;
  const [only, ...more] = [result.content].flat();
  if (only && more.length === 0) return { ...result, content: samplingBlockToWire(only, features) };
  throw new TypeError(`Under ${features.revision} the sample callback must return one block.`);
}

/** Puts a question to the user's callback. */
export async function respondTo(
  question: InputRequest,
  options: BaseClientOptions,
  features: RevisionFeatures,
  signal: AbortSignal,
): Promise<JsonObject> {
  const given = await abortable(callBack(question, options, features, signal), signal);
  const problem = responseProblem(question.method, given);
  if (problem || !isObject(given)) {
    throw new TypeError(
      `The ${CALLBACKS.get(question.method)} callback gave a wrong answer: ${problem}.`,
    );
  }
  if (question.method === "elicitation/create") return filledIn(question.params, given, options);
  return question.method === "roots/list"
    ? given
    : readMessage(given as JsonObject & SamplingMessage);
}

/** Puts the pages that an error lists to the user. False unless all can be asked, and are accepted. */
export async function visitPages(
  data: unknown,
  options: BaseClientOptions,
  features: RevisionFeatures,
  signal: AbortSignal,
): Promise<boolean> {
  const pages: unknown[] =
    isObject(data) && Array.isArray(data.elicitations) ? data.elicitations : [];
  if (!declaredCapabilities(options, features).elicitation?.url) return false;
  for (const params of pages) {
    const question = { method: "elicitation/create", params };
    if (!isInputRequest(question) || !isObject(params) || params.mode !== "url") return false;
    if ((await respondTo(question, options, features, signal)).action !== "accept") return false;
  }
  return pages.length > 0;
}

/** Answers a set of `inputRequests`, under their keys. If one fails, the others are withdrawn. */
export async function respondToAll(
  requests: JsonObject,
  options: BaseClientOptions,
  features: RevisionFeatures,
  signal?: AbortSignal,
): Promise<JsonObject> {
  const questions = Object.entries(requests).map(([key, request]): [string, InputRequest] => {
    try {
      return [key, readInputRequest(request, options, features)];
    } catch (cause) {
      const message = `The server's question ${quote(key)} cannot be answered. ${messageOf(cause)}`;
      throw new ClientError("invalid", message, { cause });
    }
  });
  const failed = new AbortController();
  const either = signal ? AbortSignal.any([signal, failed.signal]) : failed.signal;
  const answers = questions.map(async ([key, question]) => [
    key,
    await respondTo(question, options, features, either),
  ]);
  try {
    return Object.fromEntries(await Promise.all(answers));
  } catch (error) {
    failed.abort(error);
    throw error;
  }
}
