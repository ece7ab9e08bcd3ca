import { invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import { featuresOf, type RevisionFeatures } from "../../protocol/revisions.js";
import {
  isLogLevel,
  LOG_LEVELS,
  type ClientCapabilities,
  type Implementation,
  type LogLevel,
} from "../../protocol/types.js";
import { stringify } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";

/** What a request is served under. A stateless request brings them; a session remembers them. */
export interface RequestSettings {
  features: RevisionFeatures;
  clientCapabilities: ClientCapabilities;
  clientInfo: Implementation | undefined;
  /** The mildest level that the client wants. Without one, it gets no log messages. */
  logLevel: LogLevel | undefined;
}

/** The refusal of a version, listing those that would do. */
export function unsupportedVersion(
  requested: string,
  spoken: readonly RevisionFeatures[],
): RpcError {
  const supported = spoken.map((features) => features.revision);
  const advice =
    featuresOf(requested, spoken)?.era === "handshake"
      ? "That revision opens with initialize."
      : `This server speaks ${supported.join(", ")}.`;
  return new RpcError(
    McpCode.UnsupportedVersion,
    `Unsupported protocol version ${quote(requested)}. ${advice}`,
    { supported, requested },
  );
}

/** A client's log level. */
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

/** The terms that a stateless request states in its `_meta`. */
export function statedSettings(
  meta: JsonObject,
  spoken: readonly RevisionFeatures[],
): RequestSettings {
  const version = meta[Meta.protocolVersion];
  if (typeof version !== "string") {
    throw invalidParams(
      `The request names no protocol version. Put "${Meta.protocolVersion}" in its _meta, or send initialize first.`,
    );
  }
  const features = featuresOf(version, spoken);
  if (features?.era !== "stateless") throw unsupportedVersion(version, spoken);
  const clientCapabilities = meta[Meta.clientCapabilities];
  if (!isObject(clientCapabilities)) {
    throw invalidParams(`The request's _meta needs an object "${Meta.clientCapabilities}".`);
  }
  const level = meta[Meta.logLevel];
  const logLevel = level === undefined ? undefined : readLogLevel(level);
  return {
    features,
    clientCapabilities,
    clientInfo: readClientInfo(meta[Meta.clientInfo]),
    logLevel,
  };
}

/** A session keeps what `initialize` says for as long as it lives. */
const LARGEST_INTRODUCTION = 65_536;

/** The terms that `initialize` settles: the client's revision if we speak it, or else our newest. */
export function negotiatedSettings(
  params: JsonObject,
  spoken: readonly RevisionFeatures[],
): RequestSettings {
  const { protocolVersion, capabilities, clientInfo } = params;
  if (typeof protocolVersion !== "string" || !isObject(capabilities) || !isObject(clientInfo)) {
    throw invalidParams(
      'initialize needs a string "protocolVersion", and objects "capabilities" and "clientInfo".',
    );
  }
  if (stringify(capabilities).length > LARGEST_INTRODUCTION) {
    throw invalidParams(
      `"capabilities" is larger than the limit of ${LARGEST_INTRODUCTION} characters.`,
    );
  }
  const withHandshake = spoken.filter((features) => features.era === "handshake");
  const features = featuresOf(protocolVersion, withHandshake) ?? withHandshake[0];
  if (!features) throw unsupportedVersion(protocolVersion, spoken);
  let info = readClientInfo(clientInfo);
  if (info && stringify(info).length > LARGEST_INTRODUCTION) {
    // Inline icons can be large, and are no reason to turn a client away.
    info = structuredClone({ name: info.name.slice(0, 256), version: info.version.slice(0, 256) });
  }
  return { features, clientCapabilities: capabilities, clientInfo: info, logLevel: "info" };
}
