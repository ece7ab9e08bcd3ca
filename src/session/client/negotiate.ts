// Finding the era: ask `server/discover` first, and take almost any failure to mean "handshake".
import { PeerError } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { atMost } from "../../primitives/async.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import type { Implementation, ServerCapabilities } from "../../protocol/model.js";
import { traitsOf, type Traits } from "../../protocol/revisions.js";
import { plainLine, quote, textOf } from "../../protocol/text.js";
import { implementationToWire } from "../../protocol/wire.js";
import { declaredCapabilities } from "./answers.js";
import { ClientError, failedBy } from "./errors.js";
import type { Link } from "./link.js";

/** What a client has learned about its server. */
export interface Agreement {
  traits: Traits;
  info: Implementation | undefined;
  capabilities: ServerCapabilities;
  instructions: string | undefined;
}

function agreementOf(traits: Traits, result: JsonObject, info: unknown): Agreement {
  const { capabilities, instructions } = result;
  const named = isObject(info) && typeof info.name === "string";
  return {
    traits,
    info: named
      ? { ...info, name: String(info.name), version: textOf(info.version ?? "") }
      : undefined,
    capabilities: isObject(capabilities) ? capabilities : {},
    instructions: typeof instructions === "string" ? instructions : undefined,
  };
}

function noSharedRevision(theirs: unknown[], ours: readonly Traits[]): ClientError {
  const spoken = ours.map((traits) => traits.revision).join(", ");
  return new ClientError(
    "unsupported",
    `The server speaks ${plainLine(theirs.map(quote).join(", "))}, and this client ${spoken}.`,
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
  link: Link,
  spoken: readonly Traits[],
  signal: AbortSignal,
): Promise<Agreement | undefined> {
  const newestOf = (offered: unknown[]): Traits => {
    const shared = spoken.find((traits) => offered.includes(traits.revision));
    if (!shared) throw noSharedRevision(offered, spoken);
    return shared;
  };
  const ask = (traits?: Traits): Promise<unknown> =>
    link.request("server/discover", {}, { traits, signal });
  const result = await ask(spoken[0]).catch((error: unknown) => {
    const supportedVersions = offeredBy(error);
    if (!supportedVersions) throw error;
    const traits = newestOf(supportedVersions);
    return traits.era === "stateless" ? ask(traits) : { supportedVersions };
  });
  if (!isObject(result) || !Array.isArray(result.supportedVersions)) {
    throw new ClientError("invalid", "The answer to server/discover lists no supportedVersions.");
  }
  const traits = newestOf(result.supportedVersions);
  if (traits.era === "handshake") return undefined;
  return agreementOf(traits, result, isObject(result._meta) && result._meta[Meta.serverInfo]);
}

async function initialize(
  link: Link,
  spoken: readonly Traits[],
  signal?: AbortSignal,
): Promise<Agreement> {
  const ours = spoken.filter(({ era }) => era === "handshake");
  const [newest] = ours;
  if (!newest) throw new ClientError("unsupported", "This client speaks no handshake revision.");
  link.advance("initialize");
  const params = {
    protocolVersion: newest.revision,
    capabilities: declaredCapabilities(link.options, newest),
    clientInfo: implementationToWire(link.info, newest),
  };
  const result = await link.request("initialize", params, { signal }).catch((error: unknown) => {
    const offered = offeredBy(error);
    throw offered ? noSharedRevision(offered, spoken) : error;
  });
  if (!isObject(result)) throw new ClientError("invalid", "The answer to initialize is no object.");
  const traits = traitsOf(result.protocolVersion, ours);
  if (!traits) throw noSharedRevision([result.protocolVersion], ours);
  return agreementOf(traits, result, result.serverInfo);
}

async function conclude(link: Link, agreement: Agreement): Promise<Agreement> {
  link.traits = agreement.traits;
  if (agreement.traits.era === "stateless") link.advance("discovered");
  else {
    link.advance("agreed");
    await link.notify("notifications/initialized");
    link.advance("initialized");
  }
  return agreement;
}

/** A stateless server's capabilities as they are now: it may have gained some. */
export function rediscovered(agreement: Agreement, { capabilities }: JsonObject): Agreement {
  return isObject(capabilities) ? { ...agreement, capabilities } : agreement;
}

/** Opens a session, on a connection whose era is known. */
export async function shakeHands(link: Link, spoken: readonly Traits[]): Promise<Agreement> {
  link.traits = undefined;
  try {
    return await conclude(link, await initialize(link, spoken));
  } catch (error) {
    link.advance("lost");
    throw error;
  }
}

async function probe(
  link: Link,
  spoken: readonly Traits[],
  signal: AbortSignal,
): Promise<Agreement> {
  link.advance("discover");
  let answered = false;
  const probing = discover(link, spoken, signal)
    .catch((error: unknown) => {
      if (spoken.at(-1)?.era === "stateless" || !isSignOfHandshake(error)) throw error;
      if (failedBy(error, "closed")) throw error;
      return undefined;
    })
    .finally(() => (answered = true));
  const maySaySilent = !link.transport.drop && spoken.at(-1)?.era === "handshake";
  if (maySaySilent) await atMost(link.limits.probeMs, probing);
  if (answered || !maySaySilent) return (await probing) ?? initialize(link, spoken, signal);
  // The server may be deaf to unknown methods, or merely slow to start: the first answer decides.
  const shaking = initialize(link, spoken, signal);
  const late = probing.then(
    (agreement) => agreement ?? shaking,
    () => shaking,
  );
  return Promise.race([
    late,
    shaking.catch((error: unknown) => {
      if (!failedBy(error, "unsupported")) throw error;
      return atMost(link.limits.probeMs, probing).then(() =>
        answered ? late : Promise.reject(error),
      );
    }),
  ]);
}

/** Starts the transport, and agrees on the newest revision that both sides speak. */
export async function negotiate(link: Link, spoken: readonly Traits[]): Promise<Agreement> {
  await link.transport.start(link);
  if (spoken[0]?.era === "handshake") return shakeHands(link, spoken);
  const decided = new AbortController();
  let agreement: Agreement;
  try {
    agreement = await probe(link, spoken, decided.signal).finally(() => decided.abort());
  } catch (error) {
    if (link.phase !== "new" || spoken.at(-1)?.era === "stateless") throw error;
    // Some servers exit when their first message is not `initialize`.
    await link.transport.start(link);
    return shakeHands(link, spoken);
  }
  return conclude(link, agreement);
}
