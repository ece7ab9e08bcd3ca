// Finding the era: ask `server/discover` first, and take almost any failure to mean "handshake".
import { PeerError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/errors.js";
import { Meta } from "../../protocol/methods.js";
import { featuresOf, type RevisionFeatures } from "../../protocol/revisions.js";
import type { Implementation, ServerCapabilities } from "../../protocol/types.js";
import { implementationToWire } from "../../protocol/wire.js";
import { waitAtMost } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { printableLine, quote, textOf } from "../../util/text.js";
import type { Inbox } from "../transport.js";
import type { ClientConnection } from "./connection.js";
import { ClientError, failedBy } from "./errors.js";

/** What a client has learned about its server. */
export interface ServerDescription {
  features: RevisionFeatures;
  info: Implementation | undefined;
  capabilities: ServerCapabilities;
  instructions: string | undefined;
}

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
  const spoken = ours.map((features) => features.revision).join(", ");
  return new ClientError(
    "unsupported",
    `The server speaks ${printableLine(theirs.map(quote).join(", "))}, and this client ${spoken}.`,
  );
}

/** The versions that a stateless server lists when it refuses ours. */
function offeredBy(error: unknown): unknown[] | undefined {
  if (!(error instanceof PeerError) || error.code !== McpCode.UnsupportedVersion) return undefined;
  return isObject(error.data) && Array.isArray(error.data.supported)
    ? error.data.supported
    : undefined;
}

/** A demand for credentials, a busy server or a broken one says nothing about the era. */
function isSignOfHandshake(error: unknown): boolean {
  if (error instanceof PeerError || failedBy(error, "invalid", "closed")) return true;
  const status = failedBy(error, "http") ? (error.status ?? 0) : 500;
  return status < 500 && ![401, 403, 407, 429].includes(status);
}

/** Gives the agreement, or nothing if the server lists only revisions with a handshake. */
async function discover(
  connection: ClientConnection,
  spoken: readonly RevisionFeatures[],
  signal: AbortSignal,
): Promise<ServerDescription | undefined> {
  const newestOf = (offered: unknown[]): RevisionFeatures => {
    const shared = spoken.find((features) => offered.includes(features.revision));
    if (!shared) throw noSharedRevision(offered, spoken);
    return shared;
  };
  const ask = (features?: RevisionFeatures): Promise<unknown> =>
    connection.sendRequest("server/discover", {}, { features, signal });
  const result = await ask(spoken[0]).catch((error: unknown) => {
    const supportedVersions = offeredBy(error);
    if (!supportedVersions) throw error;
    const features = newestOf(supportedVersions);
    return features.era === "stateless" ? ask(features) : { supportedVersions };
  });
  if (!isObject(result) || !Array.isArray(result.supportedVersions)) {
    throw new ClientError("invalid", "The answer to server/discover lists no supportedVersions.");
  }
  const features = newestOf(result.supportedVersions);
  if (features.era === "handshake") return undefined;
  return describeServer(features, result, isObject(result._meta) && result._meta[Meta.serverInfo]);
}

async function initialize(
  connection: ClientConnection,
  spoken: readonly RevisionFeatures[],
  signal?: AbortSignal,
): Promise<ServerDescription> {
  const ours = spoken.filter(({ era }) => era === "handshake");
  const [newest] = ours;
  if (!newest) throw new ClientError("unsupported", "This client speaks no handshake revision.");
  connection.advance("initialize");
  const params = {
    protocolVersion: newest.revision,
    capabilities: connection.capabilitiesUnder(newest),
    clientInfo: implementationToWire(connection.info, newest),
  };
  const result = await connection
    .sendRequest("initialize", params, { signal })
    .catch((error: unknown) => {
      const offered = offeredBy(error);
      throw offered ? noSharedRevision(offered, spoken) : error;
    });
  if (!isObject(result)) throw new ClientError("invalid", "The answer to initialize is no object.");
  const features = featuresOf(result.protocolVersion, ours);
  if (!features) throw noSharedRevision([result.protocolVersion], ours);
  return describeServer(features, result, result.serverInfo);
}

async function conclude(
  connection: ClientConnection,
  description: ServerDescription,
): Promise<ServerDescription> {
  connection.features = description.features;
  if (description.features.era === "stateless") connection.advance("discovered");
  else {
    connection.advance("agreed");
    await connection.notify("notifications/initialized");
    connection.advance("initialized");
  }
  return description;
}

/** Opens a session, on a connection whose era is known. */
export async function handshake(
  connection: ClientConnection,
  spoken: readonly RevisionFeatures[],
): Promise<ServerDescription> {
  connection.features = undefined;
  try {
    return await conclude(connection, await initialize(connection, spoken));
  } catch (error) {
    connection.lose(error);
    throw error;
  }
}

async function probe(
  connection: ClientConnection,
  spoken: readonly RevisionFeatures[],
  signal: AbortSignal,
): Promise<ServerDescription> {
  connection.advance("discover");
  let answered = false;
  const probing = discover(connection, spoken, signal)
    .catch((error: unknown) => {
      if (spoken.at(-1)?.era === "stateless" || !isSignOfHandshake(error)) throw error;
      if (failedBy(error, "closed")) throw error;
      return undefined;
    })
    .finally(() => (answered = true));
  const mayStaySilent = !connection.transport.drop && spoken.at(-1)?.era === "handshake";
  if (mayStaySilent) await waitAtMost(connection.limits.probeMs, probing);
  if (answered || !mayStaySilent) return (await probing) ?? initialize(connection, spoken, signal);
  // The server may be deaf to unknown methods, or merely slow to start: the first answer decides.
  const initializing = initialize(connection, spoken, signal);
  const late = probing.then(
    (description) => description ?? initializing,
    () => initializing,
  );
  return Promise.race([
    late,
    initializing.catch((error: unknown) => {
      if (!failedBy(error, "unsupported")) throw error;
      return waitAtMost(connection.limits.probeMs, probing).then(() =>
        answered ? late : Promise.reject(error),
      );
    }),
  ]);
}

/** Starts the transport, and agrees on the newest revision that both sides speak. */
export async function negotiate(
  connection: ClientConnection,
  inbox: Inbox,
  spoken: readonly RevisionFeatures[],
): Promise<ServerDescription> {
  await connection.transport.start(inbox);
  if (spoken[0]?.era === "handshake") return handshake(connection, spoken);
  const decided = new AbortController();
  let description: ServerDescription;
  try {
    description = await probe(connection, spoken, decided.signal).finally(() => decided.abort());
  } catch (error) {
    if (connection.phase !== "new" || spoken.at(-1)?.era === "stateless") throw error;
    // Some servers exit when their first message is not `initialize`.
    await connection.transport.start(inbox);
    return handshake(connection, spoken);
  }
  return conclude(connection, description);
}
