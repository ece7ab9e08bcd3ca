import { dig, items, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { asRevision, HANDSHAKE, META, STATELESS } from "../../transcript/revisions.js";
import { IDENTITY, type Caller, type Manner } from "../probe-client/caller.js";
import type { Answer } from "../probe-client/line.js";
import { within } from "../probe-client/time.js";
import type { Visit } from "../probe-client/visit.js";

/** The result of trying to connect in one revision. */
export interface Opening {
  /** Whether the server supports the revision. */
  spoken: boolean;
  offered?: unknown;
  /** The first HTTP exchange. */
  visit?: Visit;
}

/** Limits the wait for a server's first response: it ends after `ms`, or when `giveUp` settles. */
export interface Wait {
  ms: number;
  enough?: Promise<unknown>;
}

async function first(
  caller: Caller,
  method: string,
  params: JsonRecord | undefined,
  { ms, enough }: Wait,
  manner?: Manner,
): Promise<Answer> {
  const awaited = caller.begin(caller.request(method, params), { ...manner, ms });
  void enough?.then(awaited.expire);
  // The session id arrives in the head, and is needed for a server request that precedes the
  // result.
  void awaited.visit?.head.then(() => {
    const id = awaited.visit?.headers["mcp-session-id"];
    if (caller.web && caller.transport === "http" && !caller.stateless) {
      caller.web.standing["mcp-session-id"] = id;
    }
  });
  return awaited.answer;
}

/** Sends `initialize` for any version, without completing the handshake. */
export async function initialize(
  caller: Caller,
  protocolVersion: string,
  wait: Wait,
  manner?: Manner,
): Promise<Answer> {
  const { web, transport, capabilities } = caller;
  if (web && transport === "sse") {
    const { stream, found } = await web.findEndpoint(wait.ms);
    if (!found) return { visit: stream, ms: 0 };
  }
  const params = { protocolVersion, capabilities, clientInfo: IDENTITY };
  const answer = await first(caller, "initialize", params, wait, manner);
  if (web && answer.result) {
    const agreed = asRevision(answer.result.protocolVersion, HANDSHAKE) ?? caller.revision;
    web.standing["mcp-protocol-version"] = agreed;
  }
  return answer;
}

async function shakeHands(caller: Caller, wait: Wait): Promise<Opening> {
  const { revision } = caller;
  const { result, visit } = await initialize(caller, revision, wait);
  if (!result || (asRevision(result.protocolVersion, HANDSHAKE) ?? revision) !== revision) {
    return { spoken: false, visit };
  }
  // This gives a server that does not wait for `initialized` the time to send a request early.
  await within(caller.patience.ms / 10, caller.fence());
  await caller.notify("notifications/initialized");
  return { spoken: true, offered: result.capabilities, visit };
}

/** Whether only a server of the stateless revision would respond in this way. */
function isStateless({ result, error }: Answer): boolean {
  const supported = items(dig(error, "data", "supported"));
  const refuses = error?.code === -32022 && supported.includes(STATELESS);
  return refuses || error?.code === -32020 || result?.resultType !== undefined;
}

async function discover(caller: Caller, wait: Wait): Promise<Opening> {
  const answer = await first(caller, "server/discover", undefined, wait);
  const { result, visit } = answer;
  if (result?.supportedVersions || result?.capabilities) {
    return { spoken: true, offered: result.capabilities, visit };
  }
  if (isStateless(answer)) return { spoken: true, visit };
  if (!answer.responded) return { spoken: false, visit };
  // The server may support the revision and only lack `server/discover`.
  const ms = caller.patience.ms / 5;
  const others = await Promise.all([
    caller.ask("tools/list", undefined, { ms }),
    caller.ask("tools/list", undefined, { ms, meta: { [META.version]: MADE_UP.version } }),
  ]);
  return { spoken: others.some(isStateless), visit };
}

/** Performs the handshake or the discovery of the client's revision. */
export function open(caller: Caller, wait: Wait): Promise<Opening> {
  if (!caller.stateless) return shakeHands(caller, wait);
  if (caller.web) caller.web.standing["mcp-protocol-version"] = STATELESS;
  return discover(caller, wait);
}
