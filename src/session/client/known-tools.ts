import { PeerError } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { abortable, isPromise } from "../../primitives/async.js";
import { Schemas, type Parser } from "../../primitives/schemas.js";
import { McpCode } from "../../protocol/methods.js";
import type { CallToolResult, Tool } from "../../protocol/model.js";
import { mirroredArguments } from "../../protocol/subschemas.js";
import { messageOf, quote } from "../../protocol/text.js";
import type { Conversation } from "./conversation.js";
import { ClientError, failedBy, hasBegun } from "./errors.js";
import type { RequestOptions } from "./options.js";

interface Known {
  inputSchema: Tool["inputSchema"];
  outputSchema: Tool["outputSchema"];
  output?: Parser;
}

/** The tools as last listed. A call needs its tool's schemas: for headers, and to check the result. */
export class KnownTools {
  #known: Map<string, Known> | undefined;
  #listing: Promise<unknown> | undefined;
  #generation = 0;
  #schemas: Schemas | undefined;

  constructor(private readonly conversation: Conversation) {}

  forget(): void {
    this.#generation++;
    this.#known = undefined;
  }

  async list(options?: RequestOptions): Promise<Tool[]> {
    const generation = this.#generation;
    const listed = await this.conversation.list<Tool>("tools/list", "name", options);
    const tools = listed.filter((tool) => this.#isUsable(tool));
    if (generation === this.#generation || !this.#known) {
      this.#known = new Map(
        tools.map(({ name, inputSchema, outputSchema }) => [name, { inputSchema, outputSchema }]),
      );
    }
    return tools;
  }

  /** Calls a tool, and gives its result or its task. */
  async call(name: string, args: JsonObject, options: RequestOptions): Promise<JsonObject> {
    for (let repeated = false; ; repeated = true) {
      if (!this.#known) await this.#learn(options, repeated);
      const known = this.#known?.get(name);
      // A result that could not be checked would be lost, so an unusable schema stops the call.
      if (known) this.#outputParser(name, known);
      try {
        return await this.conversation.request(
          "tools/call",
          { name, arguments: args },
          { ...options, inputSchema: known?.inputSchema },
        );
      } catch (error) {
        const outdated = error instanceof PeerError && error.code === McpCode.HeaderMismatch;
        if (!outdated || repeated || hasBegun(error)) throw error;
        this.forget();
      }
    }
  }

  /** Whether a tool's results have a schema to be checked against. */
  hasOutputSchema(name: string): boolean {
    return !this.#known || this.#known.get(name)?.outputSchema !== undefined;
  }

  /** Throws if a result breaks its tool's output schema, even as it stands now. */
  async check(name: string, result: CallToolResult, options: RequestOptions): Promise<void> {
    if (result.isError || (this.#known && !(await this.#problem(name, result)))) return;
    await this.#learn(options, true);
    const problem = await this.#problem(name, result);
    if (!problem) return;
    const message = `The result of ${quote(name)} does not match its outputSchema: ${problem}`;
    throw new ClientError("invalid", message, { cause: result });
  }

  async #problem(name: string, result: CallToolResult): Promise<string | undefined> {
    const known = this.#known?.get(name);
    const parser = known && this.#outputParser(name, known);
    if (!parser) return undefined;
    if (result.structuredContent === undefined) return "It has no structuredContent.";
    try {
      const parsed = parser.parse(result.structuredContent);
      return (isPromise(parsed) ? await parsed : parsed).problem;
    } catch (error) {
      return `The schema cannot be used: ${messageOf(error)}`;
    }
  }

  #outputParser(name: string, known: Known): Parser | undefined {
    if (known.output || !isObject(known.outputSchema)) return known.output;
    const { limits, options } = this.conversation.link;
    this.#schemas ??= new Schemas(limits, options.validator);
    try {
      return (known.output = this.#schemas.parser(known.outputSchema, "output"));
    } catch (cause) {
      const message = `The outputSchema of ${quote(name)} cannot be used: ${messageOf(cause)}.`;
      throw new ClientError("invalid", message, { cause });
    }
  }

  /** A server that cannot list its tools may still be able to call them. */
  #learn({ signal, timeoutMs }: RequestOptions, fresh: boolean): Promise<unknown> {
    signal?.throwIfAborted();
    this.#listing ??= this.list({ timeoutMs, fresh })
      .catch((error: unknown) => {
        if (!(error instanceof PeerError) && !failedBy(error, "invalid")) throw error;
        this.#known ??= new Map();
      })
      .finally(() => (this.#listing = undefined));
    return abortable(this.#listing, signal);
  }

  /** Over HTTP, the spec has a client leave out a tool whose header marks are not allowed. */
  #isUsable({ name, inputSchema }: Tool): boolean {
    const { link, agreement } = this.conversation;
    if (!link.transport.drop || !agreement.traits.mirroredHeaders) return true;
    try {
      mirroredArguments(inputSchema);
      return true;
    } catch (error) {
      link.warning(`The tool ${quote(name)} is left out: ${messageOf(error)}.`);
      return false;
    }
  }
}
