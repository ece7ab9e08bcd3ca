import { PeerError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/methods.js";
import type { CallToolResult, Tool } from "../../protocol/types.js";
import { SchemaCompiler, type SchemaParser } from "../../schema/compiler.js";
import { headerParametersOf } from "../../schema/subschemas.js";
import { abortable, isPromise } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, printableLine, quote } from "../../util/text.js";
import { afterBegun, ClientError, failedBy, hasBegun } from "./errors.js";
import type { RequestOptions } from "./options.js";
import type { ClientSession } from "./session.js";

interface Known {
  inputSchema: Tool["inputSchema"];
  outputSchema: Tool["outputSchema"];
  output?: SchemaParser;
}

/** The tools as last listed. A call needs its tool's schemas: for headers, and to check the result. */
export class ToolCache {
  #known: Map<string, Known> | undefined;
  #listing: Promise<unknown> | undefined;
  #generation = 0;
  #schemas: SchemaCompiler | undefined;

  constructor(private readonly session: ClientSession) {}

  forget(): void {
    this.#generation++;
    this.#known = undefined;
  }

  async list(options?: RequestOptions): Promise<Tool[]> {
    const generation = this.#generation;
    const listed = await this.session.list<Tool>("tools/list", "name", options);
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
      try {
        return await this.session.request(
          "tools/call",
          { name, arguments: args },
          { ...options, inputSchema: known?.inputSchema },
        );
      } catch (error) {
        const outdated = error instanceof PeerError && error.code === McpCode.HeaderMismatch;
        const { mirroredHeaders } = this.session.description.features;
        if (!outdated || !mirroredHeaders || repeated || hasBegun(error)) throw error;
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
    // The tool has run, so a list that cannot be had must not cost its result.
    await this.#learn(options, true).catch(() => options.signal?.throwIfAborted());
    const problem = await this.#problem(name, result);
    if (!problem) return;
    const message = `The result of ${quote(name)} does not match its outputSchema: ${problem}`;
    throw afterBegun(new ClientError("invalid", message, { cause: result }));
  }

  async #problem(name: string, result: CallToolResult): Promise<string | undefined> {
    const known = this.#known?.get(name);
    if (!isObject(known?.outputSchema)) return undefined;
    if (result.structuredContent === undefined) return "It has no structuredContent.";
    const { connection: link } = this.session;
    this.#schemas ??= new SchemaCompiler(link.limits, link.options.validator);
    try {
      known.output ??= this.#schemas.parser(known.outputSchema, "peer");
      const parsed = known.output.parse(result.structuredContent);
      return (isPromise(parsed) ? await parsed : parsed).problem;
    } catch (error) {
      // What cannot be judged passes, and is not tried again until the tools are listed anew.
      known.outputSchema = undefined;
      const reason = printableLine(messageOf(error));
      link.warning(
        `The results of ${quote(name)} are not checked against its outputSchema: ${reason}.`,
      );
      return undefined;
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
    const { connection: link, description: agreement } = this.session;
    if (!link.transport.drop || !agreement.features.mirroredHeaders) return true;
    try {
      headerParametersOf(inputSchema);
      return true;
    } catch (error) {
      link.warning(`The tool ${quote(name)} is left out: ${messageOf(error)}.`);
      return false;
    }
  }
}
