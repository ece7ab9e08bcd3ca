// The loop that repeats an ordinary request. It goes round for each `input_required` result, which
// is the client's side of a multi round-trip request. It also goes round once for outdated headers,
// and once in each round for another failure that `resendReason` knows to be safe. Any other
// failure ends it, because the request may have taken effect.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { PeerError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/errors.js";
import { limitText } from "../../protocol/limits.js";
import type { JsonSchema } from "../../protocol/types.js";
import { abortable } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { Backoff } from "../../util/retry.js";
import type { ClientConnection, SendOptions } from "./connection.js";
import { failedBy, malformed, markAsBegun } from "./errors.js";
import type { RequestOptions } from "./options.js";

/** How a request is made, beyond how it is sent. */
export interface ExchangeOptions extends SendOptions {
  /** Lists the tools again, and gives the input schema of the one being called as it is now. */
  refreshSchema?(): Promise<JsonSchema | undefined>;
}

/** Why a request that has failed can be sent again. */
type ResendReason =
  /** The server had forgotten the session, so the request did not run. */
  | "session lost"
  /** The tool's header parameters have changed, so the server refused the request unread. */
  | "headers outdated"
  /** The request may have run, but its caller has said that it is safe to repeat. */
  | "stream died"
  /** The server wants the user to visit some pages first. */
  | "visit required";

function resendReason(error: unknown, { repeatable }: RequestOptions): ResendReason | undefined {
  if (failedBy(error, "session")) return "session lost";
  if (failedBy(error, "network")) return repeatable ? "stream died" : undefined;
  if (!(error instanceof PeerError)) return undefined;
  if (error.code === McpCode.HeaderMismatch) return "headers outdated";
  return error.code === McpCode.UrlElicitationRequired ? "visit required" : undefined;
}

/**
 * Sends a request until it has a result that needs no more input. `reopen` mends a lost session.
 */
export async function exchange(
  connection: ClientConnection,
  reopen: () => Promise<void> | undefined,
  method: string,
  params: JsonObject,
  options: ExchangeOptions,
): Promise<{ result: JsonObject; rounds: number }> {
  const backoff = new Backoff(1000);
  let sent = params;
  let rounds = 0;
  let wasResent = false;
  let mayHaveRun = false;
  try {
    for (;;) {
      const reopening = reopen();
      if (reopening) await abortable(reopening, options.signal);
      // Another request may begin a new handshake while this one is under way.
      const { features } = connection;
      let result: unknown;
      try {
        result = await connection.request(method, sent, options);
      } catch (error) {
        const reason = resendReason(error, options);
        if (reason === "headers outdated") {
          const { refreshSchema, ...rest } = options;
          if (!refreshSchema || mayHaveRun || !features?.mcpHeaders) throw error;
          options = { ...rest, inputSchema: await refreshSchema() };
          continue;
        }
        if (!reason || wasResent) throw error;
        if (reason === "visit required") {
          const visit = (signal: AbortSignal): Promise<boolean> =>
            connection.responder(features).visitPages((error as PeerError).data, signal);
          if (!(await connection.whileOpen(options.signal, visit))) throw error;
        }
        wasResent = true;
        mayHaveRun ||= reason !== "session lost";
        continue;
      }
      if (!isObject(result)) throw malformed(method, "is not an object");
      const asksInResults = features?.inputRequests === "input_required";
      if (!asksInResults || result.resultType !== "input_required") return { result, rounds };
      mayHaveRun = true;
      wasResent = false;
      if (++rounds > connection.limits.rounds)
        throw malformed(method, `asks more rounds than ${limitText(connection.limits, "rounds")}`);
      sent = { ...params, ...(await gatherInput(connection, method, result, backoff, options)) };
    }
  } catch (error) {
    throw mayHaveRun ? markAsBegun(error) : error;
  }
}

/**
 * Gives the parameters that a retry adds. The state is opaque, and goes back exactly as it came.
 */
function gatherInput(
  connection: ClientConnection,
  method: string,
  { inputRequests, requestState }: JsonObject,
  backoff: Backoff,
  { signal }: RequestOptions,
): Promise<JsonObject> {
  const asks = isObject(inputRequests) && Object.keys(inputRequests).length > 0;
  if (!asks && typeof requestState !== "string")
    throw malformed(method, "needs input, but has neither inputRequests nor requestState");
  return connection.whileOpen(signal, async (either) => {
    // State without input requests means "not yet", so the server is given a moment.
    if (!asks) return backoff.wait(either).then(() => ({ requestState }));
    return {
      inputResponses: await connection.responder().respondToAll(inputRequests, either),
      requestState,
    };
  });
}
