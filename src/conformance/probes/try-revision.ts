import { dig, items, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { asRevision, HANDSHAKE, META, STATELESS } from "../../transcript/revisions.js";
import {
  PROBE_CLIENT_INFO,
  type ProbeClient,
  type ProbeRequestOptions,
} from "../probe-client/client.js";
import type { ProbeExchange } from "../probe-client/exchange.js";
import type { ProbeOutcome } from "../probe-client/receiver.js";
import { settlesWithin } from "../probe-client/time.js";

/** The name of the step that sends `ping` before `notifications/initialized`. */
export const EARLY_PING = "ping before initialized";

/** The result of trying to connect in one revision. */
export interface RevisionAttempt {
  /** Whether the server supports the revision. */
  supported: boolean;
  capabilities?: unknown;
  /** The first HTTP exchange. */
  exchange?: ProbeExchange;
}

/** Limits the wait for a server's first response: it ends after `ms`, or when `giveUp` settles. */
export interface StartupWait {
  ms: number;
  giveUp?: Promise<unknown>;
}

async function sendFirstRequest(
  client: ProbeClient,
  method: string,
  params: JsonRecord | undefined,
  { ms, giveUp }: StartupWait,
  options?: ProbeRequestOptions,
): Promise<ProbeOutcome> {
  const pending = client.startRequest(client.buildRequest(method, params), { ...options, ms });
  void giveUp?.then(pending.expire);
  // The session id arrives in the head, and is needed for a server request that precedes the
  // result.
  void pending.exchange?.head.then(() => {
    const id = pending.exchange?.headers["mcp-session-id"];
    if (client.http && client.transport === "http" && !client.stateless) {
      client.http.defaultHeaders["mcp-session-id"] = id;
    }
  });
  return pending.outcome;
}

/** Sends `initialize` for any version, without completing the handshake. */
export async function sendInitialize(
  client: ProbeClient,
  protocolVersion: string,
  wait: StartupWait,
  options?: ProbeRequestOptions,
): Promise<ProbeOutcome> {
  const { http, transport, capabilities } = client;
  if (http && transport === "sse") {
    const { stream, found } = await http.findEndpoint(wait.ms);
    if (!found) return { exchange: stream, ms: 0 };
  }
  const params = { protocolVersion, capabilities, clientInfo: PROBE_CLIENT_INFO };
  const outcome = await sendFirstRequest(client, "initialize", params, wait, options);
  if (http && outcome.result) {
    const agreed = asRevision(outcome.result.protocolVersion, HANDSHAKE) ?? client.revision;
    http.defaultHeaders["mcp-protocol-version"] = agreed;
  }
  return outcome;
}

async function tryHandshake(
  client: ProbeClient,
  wait: StartupWait,
  pingsEarly: boolean,
): Promise<RevisionAttempt> {
  const { revision } = client;
  const { result, exchange } = await sendInitialize(client, revision, wait);
  if (!result || (asRevision(result.protocolVersion, HANDSHAKE) ?? revision) !== revision) {
    return { supported: false, exchange };
  }
  if (pingsEarly) {
    client.beginProbe(EARLY_PING);
    // This gives a server that does not wait for `initialized` the time to send a request early.
    await settlesWithin(client.timeouts.ms / 10, client.roundTrip());
    if (client.receiver.alive) client.beginProbe("handshake");
  }
  await client.notify("notifications/initialized");
  return { supported: true, capabilities: result.capabilities, exchange };
}

/** Whether only a server of the stateless revision would respond in this way. */
function isStateless({ result, error }: ProbeOutcome): boolean {
  const supported = items(dig(error, "data", "supported"));
  const refuses = error?.code === -32022 && supported.includes(STATELESS);
  return refuses || error?.code === -32020 || result?.resultType !== undefined;
}

async function tryDiscovery(client: ProbeClient, wait: StartupWait): Promise<RevisionAttempt> {
  const outcome = await sendFirstRequest(client, "server/discover", undefined, wait);
  const { result, exchange } = outcome;
  if (result?.supportedVersions || result?.capabilities) {
    // A server may answer discovery only to say that it speaks other revisions.
    const isListed = items(result.supportedVersions).includes(STATELESS);
    const refusal = isListed ? undefined : (await client.request("tools/list")).error;
    return { supported: refusal?.code !== -32022, capabilities: result.capabilities, exchange };
  }
  if (isStateless(outcome)) return { supported: true, exchange };
  if (!outcome.responded) return { supported: false, exchange };
  // The server may support the revision and only lack `server/discover`.
  const ms = client.timeouts.ms / 5;
  const others = await Promise.all([
    client.request("tools/list", undefined, { ms }),
    client.request("tools/list", undefined, { ms, meta: { [META.version]: NONEXISTENT.version } }),
  ]);
  return { supported: others.some(isStateless), exchange };
}

/** Performs the handshake or the discovery of the client's revision. */
export function tryRevision(
  client: ProbeClient,
  wait: StartupWait,
  pingsEarly = false,
): Promise<RevisionAttempt> {
  if (!client.stateless) return tryHandshake(client, wait, pingsEarly);
  if (client.http) client.http.defaultHeaders["mcp-protocol-version"] = STATELESS;
  return tryDiscovery(client, wait);
}
