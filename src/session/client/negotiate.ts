// A client does not know its server's era. It sends `server/discover` first, and takes almost any
// failure to mean the handshake era, since old servers answer an unknown method with any error,
// with silence, or by exiting. It then sends `initialize`. Each `advance` is a step of the
// lifecycle.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#backward-compatibility-with-initialization-based-versions
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#initialization
import { PeerError } from "../../jsonrpc/errors.js";
import { McpCode, supportedVersionsIn } from "../../protocol/errors.js";
import { Meta, PREFERS_SESSIONS } from "../../protocol/methods.js";
import { featuresOf, selectRevisions, type RevisionFeatures } from "../../protocol/revisions.js";
import type { Implementation, ServerCapabilities } from "../../protocol/types.js";
import { implementationToWire } from "../../protocol/wire.js";
import { waitAtMost } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { printableLine, quote, textOf } from "../../util/text.js";
import { hasStreamPerRequest, type Inbox } from "../transport.js";
import type { ClientConnection, SendOptions } from "./connection.js";
import { ClientError, failedBy } from "./errors.js";

/** What a client has learned about its server. */
export interface ServerDescription {
  features: RevisionFeatures;
  info: Implementation | undefined;
  capabilities: ServerCapabilities;
  instructions: string | undefined;
}

/** The errors that show a stateless server, besides the one that lists its versions. */
const STATELESS_REFUSALS = new Map<number, string>([
  [McpCode.MissingCapability, "needs a capability that this client does not declare"],
  [McpCode.HeaderMismatch, "refuses the request's headers, which a proxy may have changed"],
]);

const WHY_SILENT =
  "It may be serving HTTP, or waiting for a Content-Length header, which MCP does not have.";

/** A server that has accepted `initialize` gets this long to answer the probe that came before it. */
const OTHER_ANSWER_MS = 500;

function describeServer(
  features: RevisionFeatures,
  result: JsonObject,
  info: unknown,
): ServerDescription {
  const { capabilities, instructions } = result;
  const named = isObject(info) && typeof info.name === "string";
  return {
    features,
    info: named
      ? { ...info, name: String(info.name), version: textOf(info.version ?? "") }
      : undefined,
    capabilities: isObject(capabilities) ? capabilities : {},
    instructions: typeof instructions === "string" ? instructions : undefined,
  };
}

function noSharedRevision(theirs: unknown[], ours: readonly RevisionFeatures[]): ClientError {
  const spoken = ours.map(({ revision }) => revision).join(", ");
  const message = `The server speaks ${printableLine(theirs.map(quote).join(", "))}, and this client ${spoken}.`;
  return new ClientError("unsupported", message);
}

/** Gives the versions that a server lists when it refuses the client's. */
function versionsOfferedBy(error: unknown): unknown[] | undefined {
  return error instanceof PeerError ? supportedVersionsIn(error.data) : undefined;
}

/** Adds the cause to an error with which a stateless server has refused `server/discover`. */
function explained(error: unknown): unknown {
  if (!(error instanceof PeerError) || !STATELESS_REFUSALS.has(error.code)) return error;
  const { code, message, data } = error;
  const needed = isObject(data) && data.requiredCapabilities;
  const cause = `${STATELESS_REFUSALS.get(code)}${needed ? `: ${quote(needed)}` : ""}`;
  const said = printableLine(message);
  return new PeerError(code, `The server is stateless, and ${cause}. It said: ${said}`, data);
}

/**
 * Whether a failure of `server/discover` means the handshake era. A malformed answer does, and so
 * does any JSON-RPC error but those of the stateless era. So does an HTTP status below 500, unless
 * it asks for credentials or for patience.
 */
function isSignOfHandshake(error: unknown): boolean {
  if (error instanceof PeerError) return !STATELESS_REFUSALS.has(error.code);
  if (failedBy(error, "invalid")) return true;
  const status = failedBy(error, "http") ? (error.status ?? 0) : 500;
  return status < 500 && ![401, 403, 407, 429].includes(status);
}

/** Agrees with a server on the newest revision that both sides speak. */
export class Negotiation {
  readonly #spoken: readonly RevisionFeatures[];
  readonly #withHandshake: readonly RevisionFeatures[];

  constructor(private readonly connection: ClientConnection) {
    this.#spoken = selectRevisions(connection.options.revisions);
    this.#withHandshake = this.#spoken.filter(({ era }) => era === "handshake");
  }

  /** Starts the transport, finds the server's era, and agrees on a revision. */
  async open(inbox: Inbox): Promise<ServerDescription> {
    const { connection } = this;
    await connection.transport.start(inbox);
    if (this.#spoken[0]?.era === "handshake") return this.handshake();
    const decided = new AbortController();
    let description: ServerDescription;
    try {
      description = await this.#probe(inbox, decided.signal).finally(() => decided.abort());
    } catch (error) {
      if (connection.phase !== "new" || this.#withHandshake.length === 0) throw error;
      // Some servers exit when their first message is not `initialize`.
      await connection.transport.start(inbox);
      return this.handshake();
    }
    return this.#conclude(description);
  }

  /** Opens a session with a server that is known to be of the handshake era. */
  async handshake(): Promise<ServerDescription> {
    this.connection.features = undefined;
    try {
      return await this.#conclude(await this.#initialize());
    } catch (error) {
      this.connection.lose(error);
      throw error;
    }
  }

  /**
   * Tries `server/discover`, and falls back to `initialize`.
   * Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio#backward-compatibility
   */
  async #probe(inbox: Inbox, signal: AbortSignal): Promise<ServerDescription> {
    const { transport, limits } = this.connection;
    const mayFallBack = this.#withHandshake.length > 0;
    let isAnswered = false;
    this.connection.advance("discover");
    const discovering = this.#discover({ signal })
      .catch((error: unknown) =>
        mayFallBack && isSignOfHandshake(error) ? undefined : Promise.reject(explained(error)),
      )
      .finally(() => (isAnswered = true));
    // Over HTTP every request gets a response, so only a server on stdio can stay silent.
    const mayStaySilent = !hasStreamPerRequest(transport) && mayFallBack;
    if (mayStaySilent) await waitAtMost(limits.probeMs, discovering);
    if (isAnswered || !mayStaySilent) return (await discovering) ?? this.#initialize(signal);
    // The server may ignore unknown methods, or merely be slow to start. A slow one answers both
    // requests, in either order.
    const initializing = this.#initialize(signal);
    let isAccepted = false;
    const answers = [discovering, initializing.then(() => (isAccepted = true))];
    await Promise.race(answers).catch(() => {});
    await waitAtMost(isAccepted ? OTHER_ANSWER_MS : limits.probeMs, Promise.allSettled(answers));
    if (!isAnswered) return initializing;
    const found = await discovering.catch((error: unknown) =>
      isAccepted || failedBy(error, "timeout") ? undefined : Promise.reject(error),
    );
    if (!found || !isAccepted) return found ?? initializing;
    return (await this.#leaveHandshake(inbox, signal)) ?? initializing;
  }

  /**
   * A server of both eras has been sent a needless `initialize`, which may have bound its process to
   * the handshake era. If it has, the process is started anew. This gives nothing if it cannot be.
   */
  async #leaveHandshake(inbox: Inbox, signal: AbortSignal): Promise<ServerDescription | undefined> {
    const { transport, limits, ended } = this.connection;
    const again = await this.#discover({ signal, timeoutMs: limits.probeMs }).catch(() => {});
    if (again || !transport.stopProcess) return again ?? undefined;
    await transport.stopProcess();
    ended.signal.throwIfAborted();
    await transport.start(inbox);
    this.connection.advance("discover");
    return (await this.#discover({ signal })) ?? this.#initialize(signal);
  }

  /** Describes a stateless server, or gives nothing if the revision to use has a handshake. */
  async #discover(options: SendOptions): Promise<ServerDescription | undefined> {
    const newestOf = (offered: unknown[]): RevisionFeatures => {
      const shared = this.#spoken.find(({ revision }) => offered.includes(revision));
      if (!shared) throw noSharedRevision(offered, this.#spoken);
      return shared;
    };
    const ask = (features?: RevisionFeatures): Promise<unknown> =>
      this.connection.sendRequest("server/discover", {}, { ...options, features });
    const result = await ask(this.#spoken[0]).catch((error: unknown) => {
      const supportedVersions = versionsOfferedBy(error);
      if (!supportedVersions || (error as PeerError).code !== McpCode.UnsupportedVersion)
        throw error;
      const features = newestOf(supportedVersions);
      return features.era === "stateless" ? ask(features) : { supportedVersions };
    });
    if (!isObject(result) || !Array.isArray(result.supportedVersions))
      throw new ClientError("invalid", "The answer to server/discover lists no supportedVersions.");
    const features = newestOf(result.supportedVersions);
    if (features.era === "handshake") return undefined;
    // A relay behind a relay would otherwise take all the sessions in front for one stateless caller.
    const { supportedVersions, _meta } = result;
    const keepsSession =
      this.connection.options.relay?.wantsSession && Object(_meta)[PREFERS_SESSIONS];
    if (
      keepsSession &&
      this.#withHandshake.some(({ revision }) => supportedVersions.includes(revision))
    )
      return undefined;
    return describeServer(
      features,
      result,
      isObject(result._meta) && result._meta[Meta.serverInfo],
    );
  }

  /**
   * Sends `initialize` with the newest revision that has it, and accepts any that the client speaks.
   * A server should answer with a revision of its own, but some refuse and list theirs.
   */
  async #initialize(signal?: AbortSignal): Promise<ServerDescription> {
    const { connection } = this;
    const [newest, ...older] = this.#withHandshake;
    if (!newest) throw new ClientError("unsupported", "This client speaks no handshake revision.");
    const ask = (features: RevisionFeatures): Promise<unknown> => {
      const params = {
        protocolVersion: features.revision,
        capabilities: connection.responder(features).capabilities,
        clientInfo: implementationToWire(connection.info, features),
      };
      return connection.sendRequest("initialize", params, { signal });
    };
    connection.advance("initialize");
    const result = await ask(newest).catch((error: unknown) => {
      if (failedBy(error, "timeout") && !hasStreamPerRequest(connection.transport))
        throw new ClientError("timeout", `${error.message} ${WHY_SILENT}`);
      const offered = versionsOfferedBy(error);
      const shared = older.find(({ revision }) => offered?.includes(revision));
      if (shared) return ask(shared);
      // A server that lists what it has just refused has some other reason.
      if (!offered || offered.includes(newest.revision)) throw error;
      if (!this.#spoken.some(({ revision }) => offered.includes(revision)))
        throw noSharedRevision(offered, this.#spoken);
      const message = `The server speaks only the stateless era, but did not answer server/discover as that requires.`;
      throw new ClientError("unsupported", message, { cause: error });
    });
    if (!isObject(result))
      throw new ClientError("invalid", "The answer to initialize is no object.");
    const features = featuresOf(result.protocolVersion, this.#withHandshake);
    if (!features) throw noSharedRevision([result.protocolVersion], this.#withHandshake);
    return describeServer(features, result, result.serverInfo);
  }

  /** Takes the last steps, after which ordinary requests are allowed. */
  async #conclude(description: ServerDescription): Promise<ServerDescription> {
    const { connection } = this;
    connection.features = description.features;
    if (description.features.era === "stateless") connection.advance("discovered");
    else {
      connection.advance("agreed");
      await connection.notify("notifications/initialized");
      connection.advance("initialized");
    }
    return description;
  }
}
