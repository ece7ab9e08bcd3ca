// The revision belongs to the request. A stateless request states its settings in `_meta`. In the
// handshake era, `initialize` negotiates them and the session remembers them. From here on, the two
// kinds of request look the same.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#version-negotiation
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { unsupportedVersion } from "../../protocol/errors.js";
import { Meta } from "../../protocol/methods.js";
import { featuresOf, type RevisionFeatures } from "../../protocol/revisions.js";
import {
  isLogLevel,
  LOG_LEVELS,
  type ClientCapabilities,
  type Implementation,
  type LogLevel,
} from "../../protocol/types.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";

/** What one request is served under. */
export interface RequestSettings {
  features: RevisionFeatures;
  clientCapabilities: ClientCapabilities;
  clientInfo?: Implementation;
  /** The mildest level that the client wants. Without one, it gets no log messages. */
  logLevel?: LogLevel;
}

/** A session keeps what `initialize` says for as long as it lives, so that is bounded. */
const MOST_KEPT_CHARS = 65_536;

/** Finds a request's settings. What the request states wins over what its session remembers. */
export function resolveSettings(
  method: string,
  params: JsonObject,
  meta: JsonObject,
  spoken: readonly RevisionFeatures[],
  session: { negotiated(): RequestSettings | undefined } | undefined,
): RequestSettings {
  const stated = meta[Meta.protocolVersion];
  if (method === "initialize" && stated === undefined) return negotiatedSettings(params, spoken);
  const remembered = method === "initialize" ? undefined : session?.negotiated();
  if (remembered && (stated == null || stated === remembered.features.revision)) return remembered;
  if (session && method === "ping" && stated === undefined) {
    // Either side may ping before the handshake.
    const features = spoken.find(({ era }) => era === "handshake");
    if (features) return { features, clientCapabilities: {} };
  }
  if (spoken[0]?.era === "stateless") return statedSettings(meta, spoken);
  // This server speaks only handshake revisions. An error of the stateless era would tell the
  // client not to fall back to the handshake.
  const message = `${quote(method)} is not available before initialize.`;
  throw new RpcError(ErrorCode.MethodNotFound, message);
}

/** Reads the settings that a stateless request states in its `_meta`. */
function statedSettings(meta: JsonObject, spoken: readonly RevisionFeatures[]): RequestSettings {
  const version = meta[Meta.protocolVersion];
  if (typeof version !== "string") {
    throw invalidParams(
      `The request names no protocol version. Put "${Meta.protocolVersion}" in its _meta, or send initialize first.`,
    );
  }
  const features = featuresOf(version, spoken);
  if (features?.era !== "stateless") throw unsupportedVersion(version, spoken);
  const clientCapabilities = meta[Meta.clientCapabilities];
  if (!isObject(clientCapabilities))
    throw invalidParams(`The request's _meta needs an object "${Meta.clientCapabilities}".`);
  const clientInfo = readClientInfo(meta[Meta.clientInfo]);
  const level = meta[Meta.logLevel];
  const logLevel = level === undefined ? undefined : readLogLevel(level);
  return { features, clientCapabilities, clientInfo, logLevel };
}

/**
 * Reads `initialize`. The client gets its revision if the server speaks it, and otherwise the
 * newest that has a handshake. Until `logging/setLevel`, the server chooses the log level.
 */
function negotiatedSettings(
  params: JsonObject,
  spoken: readonly RevisionFeatures[],
): RequestSettings {
  const { protocolVersion, capabilities, clientInfo } = params;
  if (typeof protocolVersion !== "string" || !isObject(capabilities) || !isObject(clientInfo)) {
    throw invalidParams(
      'initialize needs a string "protocolVersion", and objects "capabilities" and "clientInfo".',
    );
  }
  if (stringifyJson(capabilities).length > MOST_KEPT_CHARS)
    throw invalidParams(
      `"capabilities" is larger than the limit of ${MOST_KEPT_CHARS} characters.`,
    );
  const withHandshake = spoken.filter(({ era }) => era === "handshake");
  const features = featuresOf(protocolVersion, withHandshake) ?? withHandshake[0];
  if (!features) throw unsupportedVersion(protocolVersion, spoken);
  let info = readClientInfo(clientInfo);
  if (info && stringifyJson(info).length > MOST_KEPT_CHARS) {
    // Inline icons can be large, and are no reason to turn a client away. A slice of a string would
    // keep the whole of it in memory, hence the clone.
    info = structuredClone({ name: info.name.slice(0, 256), version: info.version.slice(0, 256) });
  }
  return { features, clientCapabilities: capabilities, clientInfo: info, logLevel: "info" };
}

/** Reads the log level that a client asks for. */
export function readLogLevel(level: unknown): LogLevel {
  if (isLogLevel(level)) return level;
  throw invalidParams(
    `The log level must be one of ${LOG_LEVELS.join(", ")}, not ${quote(level)}.`,
  );
}

function readClientInfo(info: unknown): Implementation | undefined {
  const named = isObject(info) && typeof info.name === "string" && typeof info.version === "string";
  return named ? (info as unknown as Implementation) : undefined;
}
