// Sends a caller's request. It is sent a second time only after a refusal which shows that it has
// not run, and which the gateway itself can mend: outdated headers, or a tool that must be a task.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#request-metadata
import { TASKS_EXTENSION } from "../extensions/tasks/protocol.js";
import { isOwnError, PeerError } from "../jsonrpc/errors.js";
import { McpCode, urlElicitationsOf } from "../protocol/errors.js";
import { Meta } from "../protocol/methods.js";
import type { Tool } from "../protocol/types.js";
import { headerParametersOf, type HeaderParameter } from "../schema/subschemas.js";
import type { ServerCall } from "../session/server/call.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { withTasks } from "./convert.js";
import type { Hop } from "./hop.js";
import type { RelayedCall } from "./relayed-call.js";
import { callAsExperimentalTask } from "./tasks.js";

/** What is known of the tool that a request calls. */
export interface ToolRequest {
  definition: (Tool & { execution?: { taskSupport?: unknown } }) | undefined;
}

const knownParameters = new WeakMap<Tool, readonly HeaderParameter[]>();

/** A tool whose marks are not allowed has no headers. It is for the caller to leave such a tool out. */
function headerParametersIn(tool: Tool | undefined): readonly HeaderParameter[] {
  if (!tool) return [];
  if (!knownParameters.has(tool)) {
    try {
      knownParameters.set(tool, headerParametersOf(tool.inputSchema));
    } catch {
      knownParameters.set(tool, []);
    }
  }
  return knownParameters.get(tool) ?? [];
}

/** Checks the caller's `Mcp-Param` headers, which could not be done before the tool was known. */
export function validateToolHeaders({ root, source }: ServerCall, tool: Tool | undefined): void {
  const { method, sentParams: params } = root;
  const headerParameters = params ? headerParametersIn(tool) : [];
  try {
    if (params && headerParameters.length > 0)
      source.validate?.({ method, params, subjectField: "name", headerParameters });
  } catch (thrown) {
    if (isOwnError(thrown)) root.heldRefusal = thrown;
    throw thrown;
  }
}

function needsOnlyTasks({ code, data }: PeerError): boolean {
  const needed = code === McpCode.MissingCapability && isObject(data) && data.requiredCapabilities;
  const { extensions, ...others } = isObject(needed) ? needed : ({} as JsonObject);
  const names = [...Object.keys(others), ...Object.keys(extensions ?? {})];
  return names.length === 1 && names[0] === TASKS_EXTENSION.id;
}

/** A stateless caller knows no error that asks for a visit, so it is asked in a result. */
function visitsFor(hop: Hop, { code, data }: PeerError): JsonObject | undefined {
  const pages = code === McpCode.UrlElicitationRequired ? urlElicitationsOf(data) : [];
  const isStateless = hop.call.settings.features.era === "stateless";
  if (pages.length === 0 || !isStateless || !hop.capabilities.elicitation?.url) return undefined;
  const requests = pages.map((params, at) => [
    `page-${at + 1}`,
    { method: "elicitation/create", params },
  ]);
  return Object.fromEntries(requests);
}

/** Sends a request, and gives the upstream's answer. */
export async function sendCall(
  hop: Hop,
  relayed: RelayedCall,
  given: JsonObject,
  tool: ToolRequest | undefined,
): Promise<JsonObject> {
  const { call, connection, visit } = hop;
  const params =
    tool && given.task !== undefined && !hop.passesTasks ? { ...given, task: undefined } : given;
  const send = (definition: Tool | undefined): Promise<JsonObject> => {
    const hasHeaders = connection.features.mcpHeaders && headerParametersIn(definition).length > 0;
    return hop.send(relayed, call.method, params, hasHeaders ? definition?.inputSchema : undefined);
  };
  const mustBeTask =
    connection.features.era === "handshake" &&
    tool?.definition?.execution?.taskSupport === "required";
  try {
    if (mustBeTask && !params.task) return await callAsExperimentalTask(hop, relayed, params);
    return await send(tool?.definition);
  } catch (error) {
    if (!(error instanceof PeerError)) throw error;
    hop.visits = relayed.mayAsk && !relayed.asked ? visitsFor(hop, error) : undefined;
    if (hop.visits) return {};
    if (!tool || connection.features.era === "handshake") throw error;
    if (needsOnlyTasks(error) && !hop.capabilities.extensions?.[TASKS_EXTENSION.id]) {
      hop.meta = { ...hop.meta, [Meta.clientCapabilities]: withTasks(hop.capabilities) };
      return send(tool.definition);
    }
    if (error.code !== McpCode.HeaderMismatch) throw error;
    const { byName } = await visit.upstream.catalogue.fetch(connection, "tools/list", hop.meta);
    return send(byName.get(String(params.name)) as Tool | undefined);
  }
}
