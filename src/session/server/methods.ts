// What serves each row of the method table. The server answers for itself and for the session, and
// passes all that concerns tools, resources and prompts to its provider.
import { ErrorCode, invalidRequest, RpcError } from "../../jsonrpc/errors.js";
import { cacheHints } from "../../protocol/cache-hints.js";
import { principalOf } from "../../protocol/caller.js";
import { announcedLists, PREFERS_SESSIONS } from "../../protocol/methods.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { ServerCapabilities } from "../../protocol/types.js";
import { capabilitiesToWire, implementationToWire } from "../../protocol/wire.js";
import { andThen, isPromise, type MaybePromise } from "../../util/async.js";
import type { Introduction, Outcome, Retry } from "../provider.js";
import type { ServerCall } from "./call.js";
import type { SessionUpdate } from "./session.js";
import { readLogLevel } from "./settings.js";
import type { ServerState } from "./state.js";
import { requesterOf } from "./subscriber.js";
import { listen } from "./subscriptions.js";

/**
 * Serves a method of the spec or of an extension. `subject` is the name or URI that it concerns.
 */
export function serveMethod(
  state: ServerState,
  call: ServerCall,
  subject: string,
  retry?: Retry,
): Outcome {
  const { provider } = state;
  switch (call.method) {
    case "tools/call":
      return provider.callTool(call, subject, retry);
    case "prompts/get":
      return provider.getPrompt(call, subject, retry);
    case "resources/read":
      return provider.readResource(call, subject, retry);
    case "completion/complete":
      return provider.complete(call);
    case "tools/list":
    case "prompts/list":
    case "resources/list":
    case "resources/templates/list":
      return state.lists.list(provider, call);

    case "initialize":
      return initialize(state, call);
    case "ping":
      return {};
    case "logging/setLevel":
      return updateSession(state, call, { logLevel: readLogLevel(call.params.level) });
    case "resources/subscribe":
      return andThen(provider.subscribe(call, [subject]), () =>
        updateSession(state, call, {
          subscribe: subject,
          scopes: principalOf(call.source.caller)?.scopes,
        }),
      );
    case "resources/unsubscribe":
      return updateSession(state, call, { unsubscribe: subject });

    case "server/discover":
      return discover(state, call);
    case "subscriptions/listen":
      return listen(state, call);
  }
  const extension = state.extensions.find(({ methods }) => methods?.has(call.method));
  return extension?.serve ? extension.serve(call, subject) : provider.request(call);
}

/**
 * Serves the handshake. The revision was chosen with the call's settings, in `settings.ts`, and the
 * session now remembers them for the requests that follow.
 * Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#initialization
 */
function initialize(state: ServerState, call: ServerCall): Outcome {
  const { settings } = call;
  const { features } = settings;
  const { session } = call.source;
  if (!session) throw invalidRequest("initialize needs a transport that has sessions");
  if (!session.allows("initialize"))
    throw new RpcError(ErrorCode.InvalidRequest, "This session is already initialized.");
  session.initialize(settings, announcedLists(state.provider.capabilities));
  const resultOf = ({ info, capabilities, instructions }: Introduction): object => ({
    protocolVersion: features.revision,
    capabilities: capabilitiesUnder(state, capabilities, features),
    serverInfo: implementationToWire(info, features),
    instructions,
  });
  const introduction = introduce(state, call);
  if (!isPromise(introduction)) return resultOf(introduction);
  return introduction.then(resultOf, (error: unknown) => {
    session.startOver();
    throw error;
  });
}

function introduce(state: ServerState, call: ServerCall): MaybePromise<Introduction> {
  const { provider, info, instructions } = state;
  return provider.introduce?.(call) ?? { info, capabilities: provider.capabilities, instructions };
}

/**
 * Tells a stateless client what `initialize` would have, and remembers nothing.
 * Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/discover
 */
function discover(state: ServerState, call: ServerCall): Outcome {
  return andThen(introduce(state, call), ({ capabilities, instructions }) => ({
    supportedVersions: state.revisions.map(({ revision }) => revision),
    capabilities: capabilitiesUnder(state, capabilities, call.settings.features),
    instructions,
    ...cacheHints(state.cache, false),
    ...(state.provider.relays?.length && { _meta: { [PREFERS_SESSIONS]: true } }),
  }));
}

/** Gives the server's capabilities, without the extensions of another era. */
function capabilitiesUnder(
  state: ServerState,
  all: ServerCapabilities,
  features: RevisionFeatures,
): ServerCapabilities {
  const declared = Object.entries(all.extensions ?? {}).filter(
    ([id]) => !state.extensions.some((one) => one.id === id && one.era && one.era !== features.era),
  );
  const extensions = declared.length > 0 ? Object.fromEntries(declared) : undefined;
  return capabilitiesToWire({ ...all, extensions }, features);
}

function updateSession(state: ServerState, call: ServerCall, update: SessionUpdate): Outcome {
  const { session } = call.source;
  const requester = requesterOf(call);
  if (update.subscribe !== undefined) session?.makeRoomFor(requester);
  return andThen(session?.update(update), () => {
    call.beforeAnswer = () => session?.updated(update, requester);
    const relaying = state.provider.relays?.map((relay) => relay.onSessionUpdate(call, update));
    return relaying?.length ? Promise.all(relaying).then(() => ({})) : {};
  });
}
