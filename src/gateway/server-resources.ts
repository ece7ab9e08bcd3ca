import type { Store } from "../cluster/store.js";
import { storageFor } from "../server.js";
import type { CallEnvironment, ServerCall } from "../session/server/call.js";
import { ParkedCalls } from "./parked-calls.js";
import { UpstreamPool } from "./pool.js";

/** What all the proxies of one server share. */
export interface ServerResources {
  processes: UpstreamPool;
  /** A connection to a remote server costs about as much as a session does. */
  remotes: UpstreamPool;
  parked: ParkedCalls;
}

const resources = new WeakMap<CallEnvironment, ServerResources>();

function resourcesWith(server: CallEnvironment, store: Store): ServerResources {
  return {
    processes: new UpstreamPool(server.limits, "upstreams"),
    remotes: new UpstreamPool(server.limits, "sessions"),
    parked: new ParkedCalls(server, store),
  };
}

/** Gives the resources of the server that a client has reached. */
export function resourcesOf(call: ServerCall): ServerResources {
  const known = resources.get(call.server) ?? resourcesWith(call.server, storageFor(call).store);
  resources.set(call.server, known);
  return known;
}
