// The client's side of input requests. One is answered in the same way whether it came as a request
// of the server's or inside a result: it is checked, put to the user's callback, and the response
// is checked before it is sent.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { readMessage } from "../../primitives/content.js";
import { urlElicitationsOf } from "../../protocol/errors.js";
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

/** Answers input requests under one revision. */
export class InputResponder {
  /**
   * What the client declares: what its callbacks can answer, its extensions, and its user's
   * additions.
   */
  readonly capabilities: ClientCapabilities;

  constructor(
    private readonly options: BaseClientOptions,
    private readonly features: RevisionFeatures,
    known: readonly ClientExtension[],
  ) {
    const { elicit, sample, roots, capabilities = {} } = options;
    const modes = features.elicitation === "forms and URLs" && capabilities.elicitation;
    const declared = known.filter(({ isDeclared, era }) => isDeclared && era === features.era);
    const own = Object.fromEntries(declared.map(({ id }) => [id, {}]));
    const extensions = { ...own, ...capabilities.extensions };
    this.capabilities = options.relay?.capabilities(features) ?? {
      ...capabilities,
      elicitation: elicit && features.elicitation !== "none" ? modes || {} : undefined,
      sampling: sample && ((features.samplingTools && capabilities.sampling) || {}),
      roots: roots && (features.era === "handshake" ? { listChanged: true } : {}),
      extensions: Object.keys(extensions).length > 0 ? extensions : undefined,
    };
  }

  /** Reads a server's input request, and throws unless this client has offered to answer it. */
  read(value: unknown): InputRequest {
    const method = isObject(value) ? value.method : undefined;
    const callback = CALLBACKS.get(method);
    if (!callback || !this.options[callback]) {
      const hint = callback ? ` This client has no "${callback}" callback.` : "";
      throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.${hint}`);
    }
    if (!isInputRequest(value)) throw invalidParams(`The parameters of ${method} are malformed.`);
    // The spec has a client refuse such messages. Inside a result there is no way to say so.
    const mayRefuse = this.features.inputRequests === "server requests";
    const problem =
      mayRefuse && value.method === "sampling/createMessage" && toolUseProblem(value.params);
    if (problem) throw invalidParams(`In the messages of ${method}, ${problem}.`);
    const missing = missingCapabilities(value, this.capabilities, this.features);
    if (!missing) return value;
    throw invalidParams(`This client did not declare the capability ${JSON.stringify(missing)}.`);
  }

  /** Puts an input request to the user's callback, and gives the response as it is sent. */
  async respond(request: InputRequest, signal: AbortSignal): Promise<JsonObject> {
    const given = await abortable(this.#callBack(request, signal), signal);
    const problem = responseProblem(request.method, given);
    if (problem || !isObject(given))
      throw new TypeError(
        `The ${CALLBACKS.get(request.method)} callback gave a wrong answer: ${problem}.`,
      );
    if (request.method === "elicitation/create") return this.#filledIn(request.params, given);
    return request.method === "roots/list"
      ? given
      : readMessage(given as JsonObject & SamplingMessage);
  }

  /**
   * Makes the `inputResponses` for some `inputRequests`. If one fails, the others are withdrawn.
   */
  async respondToAll(inputRequests: JsonObject, signal: AbortSignal): Promise<JsonObject> {
    const requests = Object.entries(inputRequests).map(([key, value]) => {
      try {
        return { key, request: this.read(value) };
      } catch (cause) {
        const message = `The server's question ${quote(key)} cannot be answered. ${messageOf(cause)}`;
        throw new ClientError("invalid", message, { cause });
      }
    });
    const failed = new AbortController();
    const either = AbortSignal.any([signal, failed.signal]);
    const responses = requests.map(async ({ key, request }) => [
      key,
      await this.respond(request, either),
    ]);
    try {
      return Object.fromEntries(await Promise.all(responses));
    } catch (error) {
      failed.abort(error);
      throw error;
    }
  }

  /**
   * Asks the user to visit the pages that an error's data lists, and says whether all were
   * accepted.
   */
  async visitPages(data: unknown, signal: AbortSignal): Promise<boolean> {
    const pages = urlElicitationsOf(data);
    if (!this.capabilities.elicitation?.url) return false;
    for (const params of pages) {
      const request = { method: "elicitation/create", params };
      if (!isInputRequest(request) || !isObject(params) || params.mode !== "url") return false;
      if ((await this.respond(request, signal)).action !== "accept") return false;
    }
    return pages.length > 0;
  }

  async #callBack(request: InputRequest, signal: AbortSignal): Promise<unknown> {
    const { features } = this;
    const { elicit, sample, roots } = this.options;
    if (request.method === "elicitation/create") return elicit?.(request.params, { signal });
    if (request.method === "roots/list") {
      const listed = await roots?.({ signal });
      const stray = listed?.find((root) => !String(root.uri).startsWith("file://"));
      if (stray) throw new TypeError(`A root is a file:// URI, which ${quote(stray.uri)} is not.`);
      return { roots: listed };
    }
    const result = await sample?.(request.params, { signal });
    if (features.samplingTools || !result?.content) return result;
    const [only, ...more] = [result.content].flat();
    if (only && more.length === 0)
      return { ...result, content: samplingBlockToWire(only, features) };
    throw new TypeError(`Under ${features.revision} the sample callback must return one block.`);
  }

  /** Adds a form's defaults to what the user has entered, and checks that against the form. */
  async #filledIn(
    params: ElicitParams,
    { action, content: entered }: JsonObject,
  ): Promise<JsonObject> {
    if (action !== "accept" || params.mode === "url") return { action };
    const form = params.requestedSchema;
    const defaults = fieldsOf(form).map(([name, field]) => [name, field.default]);
    const given = Object.entries(copyJson({ content: entered ?? {} }).content);
    const content = Object.fromEntries([...defaults, ...given].filter(([, one]) => one != null));
    // The server's own defaults are left for it to check, and so is a form that cannot be compiled.
    const check = async (): Promise<string | undefined> => {
      const required = [form.required ?? []].flat().filter((name) => !(String(name) in content));
      const schemas = new SchemaCompiler(
        resolveLimits(this.options.limits),
        this.options.validator,
      );
      const own = Object.fromEntries(given.filter(([, one]) => one != null));
      return (await schemas.parser({ ...form, required }, "peer").parse(own)).problem;
    };
    const problem = contentProblem(content) ?? (await check().catch(() => undefined));
    if (problem)
      throw invalidParams(`The answer does not fit the form, and was not sent: ${problem}`);
    return { action, content };
  }
}
