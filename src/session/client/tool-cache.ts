// A call needs its tool's schemas: the input schema says which arguments HTTP repeats in headers,
// and the result is checked against the output schema. So a client remembers the tools it has
// listed.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#output-schema
import { PeerError } from "../../jsonrpc/errors.js";
import type { CallToolResult, JsonSchema, Tool } from "../../protocol/types.js";
import { SchemaCompiler, type SchemaParser } from "../../schema/compiler.js";
import { headerParametersOf } from "../../schema/subschemas.js";
import { abortable } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, printableLine, quote } from "../../util/text.js";
import { hasStreamPerRequest } from "../transport.js";
import { ClientError, failedBy, markAsBegun } from "./errors.js";
import type { RequestOptions } from "./options.js";
import { listAll } from "./pagination.js";
import type { ClientSession } from "./session.js";

interface CachedTool {
  inputSchema: Tool["inputSchema"];
  outputSchema: Tool["outputSchema"];
  output?: SchemaParser;
}

/** The tools as they were last listed. */
export class ToolCache {
  #listed: { version: number; tools: Map<string, CachedTool> } | undefined;
  #listing: Promise<unknown> | undefined;
  #schemas: SchemaCompiler | undefined;

  constructor(private readonly session: ClientSession) {}

  /** The cached tools, unless they may have changed since. */
  get #tools(): Map<string, CachedTool> | undefined {
    return this.#listed?.version === this.session.toolsVersion ? this.#listed.tools : undefined;
  }

  async list(options?: RequestOptions): Promise<Tool[]> {
    const { toolsVersion } = this.session;
    const listed = await listAll<Tool>(this.session, "tools/list", "name", options);
    const tools = listed.filter((tool) => this.#isUsable(tool));
    // A list that changed while it was read is better than none, but replaces no newer one.
    if (toolsVersion === this.session.toolsVersion || !this.#tools) this.#remember(tools);
    return tools;
  }

  /** Lists the tools unless they are cached, and then sends `tools/call`. */
  async call(name: string, args: JsonObject, options: RequestOptions): Promise<JsonObject> {
    if (!this.#tools) await this.#load(options, false);
    const refreshSchema = async (): Promise<JsonSchema | undefined> => {
      this.session.toolsVersion++;
      await this.#load(options, true);
      return this.#tools?.get(name)?.inputSchema;
    };
    const inputSchema = this.#tools?.get(name)?.inputSchema;
    const params = { name, arguments: args };
    return this.session.request("tools/call", params, { inputSchema, refreshSchema, ...options });
  }

  /** Whether a tool's results may have a schema to be checked against. */
  hasOutputSchema(name: string): boolean {
    return !this.#tools || this.#tools.get(name)?.outputSchema !== undefined;
  }

  /** Throws if a result breaks its tool's output schema, even after the tools are listed again. */
  async check(name: string, result: CallToolResult, options: RequestOptions): Promise<void> {
    if (result.isError || (this.#tools && !(await this.#problem(name, result)))) return;
    // The tool has run, so a list that cannot be had must not cost its result.
    await this.#load(options, true).catch(() => options.signal?.throwIfAborted());
    const problem = await this.#problem(name, result);
    if (!problem) return;
    const message = `The result of ${quote(name)} does not match its outputSchema: ${problem}`;
    throw markAsBegun(new ClientError("invalid", message, { cause: result }));
  }

  async #problem(name: string, result: CallToolResult): Promise<string | undefined> {
    const tool = this.#tools?.get(name);
    if (!isObject(tool?.outputSchema)) return undefined;
    if (result.structuredContent === undefined) return "It has no structuredContent.";
    const { connection } = this.session;
    this.#schemas ??= new SchemaCompiler(connection.limits, connection.options.validator);
    try {
      tool.output ??= this.#schemas.parser(tool.outputSchema, "peer");
      return (await tool.output.parse(result.structuredContent)).problem;
    } catch (error) {
      // What cannot be judged passes, and is not tried again until the tools are listed anew.
      tool.outputSchema = undefined;
      const reason = printableLine(messageOf(error));
      connection.warning(
        `The results of ${quote(name)} are not checked against its outputSchema: ${reason}.`,
      );
      return undefined;
    }
  }

  #remember(tools: Tool[]): void {
    const entries = tools.map(({ name, inputSchema, outputSchema }): [string, CachedTool] => [
      name,
      { inputSchema, outputSchema },
    ]);
    this.#listed = { version: this.session.toolsVersion, tools: new Map(entries) };
  }

  /** Lists the tools for a call. A server that cannot list them may still be able to call them. */
  #load({ signal, timeoutMs }: RequestOptions, fresh: boolean): Promise<unknown> {
    signal?.throwIfAborted();
    this.#listing ??= this.list({ timeoutMs, fresh })
      .catch((error: unknown) => {
        if (!(error instanceof PeerError) && !failedBy(error, "invalid")) throw error;
        if (!this.#tools) this.#remember([]);
      })
      .finally(() => (this.#listing = undefined));
    return abortable(this.#listing, signal);
  }

  /**
   * Over HTTP, the spec has a client leave out a tool whose `x-mcp-header` marks are not allowed.
   */
  #isUsable({ name, inputSchema }: Tool): boolean {
    const { connection, description } = this.session;
    if (!hasStreamPerRequest(connection.transport) || !description.features.mcpHeaders) return true;
    try {
      headerParametersOf(inputSchema);
      return true;
    } catch (error) {
      connection.warning(`The tool ${quote(name)} is left out: ${messageOf(error)}.`);
      return false;
    }
  }
}
