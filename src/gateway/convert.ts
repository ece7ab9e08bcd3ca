// What changes in a message as it crosses a proxy. Each side states its own settings, so those are
// replaced. All else passes as it is, until `protocol/wire.ts` fits it to the caller's revision.
import { TASKS_EXTENSION } from "../extensions/tasks/protocol.js";
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { cacheHints } from "../protocol/cache-hints.js";
import { CapabilityError, McpCode } from "../protocol/errors.js";
import { Meta } from "../protocol/methods.js";
import type { RevisionFeatures } from "../protocol/revisions.js";
import type { ClientCapabilities } from "../protocol/types.js";
import type { ServerCall } from "../session/server/call.js";
import type { RequestSettings } from "../session/server/settings.js";
import { isObject, type JsonObject } from "../util/json/values.js";

/** The fields of `_meta` that belong to one hop. */
const OWN_META = new Set<string>(["progressToken", ...Object.values(Meta)]);

/** Gives the fields of a `_meta` that go on to the other side, or nothing if there are none. */
export function passingMeta(meta: unknown): JsonObject | undefined {
  let passing: [string, unknown][] | undefined;
  if (isObject(meta))
    for (const key in meta) if (!OWN_META.has(key)) (passing ??= []).push([key, meta[key]]);
  return passing && Object.fromEntries(passing);
}

/** Gives what a caller can really do, as an upstream of one era is told it. */
export function capabilitiesForUpstream(
  { clientCapabilities, features }: RequestSettings,
  era: RevisionFeatures["era"],
  mayAsk: boolean,
): ClientCapabilities {
  const { elicitation, sampling, roots, tasks, extensions, ...others } =
    clientCapabilities as ClientCapabilities & JsonObject;
  const areBoth = (one: string): boolean => era === one && features.era === one;
  const known = Object.entries(extensions ?? {}).filter(
    ([id]) => id !== TASKS_EXTENSION.id || areBoth(TASKS_EXTENSION.era),
  );
  const common = {
    ...others,
    extensions: known.length > 0 ? Object.fromEntries(known) : undefined,
  };
  if (!mayAsk) return common;
  const modes = { none: undefined, "simple forms": {}, "forms and URLs": elicitation };
  return {
    ...common,
    elicitation: elicitation && modes[features.elicitation],
    sampling: sampling && (features.samplingTools ? sampling : {}),
    roots,
    // The experimental tasks of the handshake era pass only between two sessions.
    ...(areBoth("handshake") && { tasks }),
  };
}

/** Gives the capabilities with the tasks extension among them. */
export function withTasks(capabilities: ClientCapabilities): ClientCapabilities {
  return { ...capabilities, extensions: { [TASKS_EXTENSION.id]: {}, ...capabilities.extensions } };
}

/** Gives an upstream's complete result, with what the caller's revision requires of it. */
export function resultForCaller(
  { row, settings }: ServerCall,
  given: JsonObject,
  from: RevisionFeatures,
): JsonObject {
  let result = given;
  if (from.era === "stateless") {
    const { resultType, _meta, ...fields } = given;
    const meta = passingMeta(_meta);
    result = meta ? { ...fields, _meta: meta } : fields;
    if (resultType !== undefined && resultType !== "complete") result.resultType = resultType;
  } else if (settings.features.era === "stateless") delete result.resultType;
  const { resultList, cacheable } = row ?? {};
  // Go writes an empty list as null, or leaves it out.
  const standsIn = result.resultType ?? result.task;
  if (resultList && result[resultList] == null && !standsIn) result[resultList] = [];
  if (!cacheable) return result;
  const { ttlMs, cacheScope, ...plain } = result;
  return settings.features.cacheHints ? { ...result, ...cacheHints(result, false) } : plain;
}

/** Gives an upstream's error as the gateway's own, with the code that the caller knows it by. */
export function errorForCaller(
  { method, settings }: ServerCall,
  { code, message, data }: RpcError,
): RpcError {
  const fields = isObject(data) ? data : {};
  if (code === McpCode.MissingCapability && isObject(fields.requiredCapabilities))
    return Object.assign(new CapabilityError(fields.requiredCapabilities), { message, data });
  if (code === ErrorCode.InvalidParams && method === "resources/read" && fields.uri !== undefined)
    return new RpcError(settings.features.resourceNotFound, message, data);
  // This code would make the caller give up a revision that the gateway does speak.
  if (code === McpCode.UnsupportedVersion)
    return new RpcError(ErrorCode.InternalError, message, data);
  return new RpcError(code, message, data);
}
