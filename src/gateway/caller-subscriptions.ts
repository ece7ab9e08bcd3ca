// What the callers of one proxy follow. A session subscribes and unsubscribes, and a listen request
// follows for as long as it is open. The upstream may be of either era for each of them.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import { ErrorCode, PeerError, RpcError } from "../jsonrpc/errors.js";
import type { ListKind } from "../protocol/types.js";
import { failedBy, isRetryable } from "../session/client/errors.js";
import type { RelayedChanges } from "../session/provider.js";
import type { ServerCall } from "../session/server/call.js";
import type { Change } from "../session/server/changes.js";
import type { Callers } from "./callers.js";
import type { Follower } from "./followers.js";
import { Hop } from "./hop.js";
import { atEndOf, unlessCancelled } from "./relayed-call.js";
import type { CallerUpstream } from "./upstream.js";

/** A listen request at one upstream. */
class Listener implements Follower {
  lists: readonly ListKind[] = [];
  readonly isConnected = true;
  /** The URIs that the upstream will not report. */
  readonly refused: string[] = [];
  readonly early: Change[] = [];
  onChange = (change: Change): void => void this.early.push(change);
}

/** The subscriptions of one proxy's callers. */
export class CallerSubscriptions {
  readonly #listeners = new WeakMap<ServerCall, Listener>();

  constructor(private readonly callers: Callers) {}

  /** Follows a resource for the caller, which knows it as `known`. */
  async subscribe(call: ServerCall, uri: string, known: string): Promise<void> {
    const hop = await Hop.open(call, this.callers);
    const { upstream, outbox } = hop.visit;
    const follower = outbox ?? this.#listenerOf(call, upstream);
    if (call.done) return;
    const { features, capabilities } = hop.connection;
    const isOffered = features.era === "handshake" || capabilities.resources?.subscribe;
    // The session may still refuse the subscription, as its limits do.
    if (outbox)
      atEndOf(
        call,
        () =>
          outbox.session.subscriptions?.has(known) ||
          upstream.followers.unfollow(outbox, { uri, known }),
      );
    try {
      if (!isOffered)
        throw new PeerError(
          ErrorCode.MethodNotFound,
          "The server does not declare resource subscriptions.",
        );
      await upstream.during(
        unlessCancelled(call, upstream.followers.follow(follower, uri, known, hop.meta)),
      );
    } catch (error) {
      const isRefusal =
        failedBy(error, "unsupported") || (error instanceof PeerError && !isRetryable(error));
      if (follower instanceof Listener && isRefusal) return void follower.refused.push(known);
      throw failedBy(error, "unsupported")
        ? new RpcError(ErrorCode.InvalidParams, error.message)
        : hop.errorFor(error);
    }
  }

  /** Gathers the changes for a listen request, whose resources have been subscribed to. */
  listen(
    call: ServerCall,
    lists: readonly ListKind[],
    uris: Set<string>,
  ): RelayedChanges | undefined {
    if (lists.length === 0 && !this.#listeners.has(call)) return undefined;
    const listener = this.#listenerOf(call, this.callers.visit(call).upstream);
    for (const uri of listener.refused) uris.delete(uri);
    listener.lists = lists;
    return (onChange) => {
      listener.onChange = onChange;
      listener.early.splice(0).forEach(onChange);
    };
  }

  #listenerOf(call: ServerCall, upstream: CallerUpstream): Listener {
    const known = this.#listeners.get(call.root);
    if (known) return known;
    const listener = new Listener();
    this.#listeners.set(call.root, listener);
    upstream.followers.add(listener);
    atEndOf(call, () => {
      upstream.followers.delete(listener);
      upstream.releaseIfUnused();
    });
    return listener;
  }
}
