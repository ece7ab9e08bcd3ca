import type { RevisionFeatures } from "../protocol/revisions.js";
import type { RequestStateCodec } from "../session/server/request-state.js";
import type { SessionEnvironment } from "../session/server/session.js";
import type { Store } from "./store.js";

/** What the parts of this folder need from a server. */
export interface ClusterEnvironment extends SessionEnvironment {
  readonly store: Store;
  readonly requestState: RequestStateCodec;
  readonly revisions: readonly RevisionFeatures[];
}

/** Gives the function that tells the operator of a failure of the store. */
export function storeReporter(report: ClusterEnvironment["report"]): (error: unknown) => void {
  return (error) => void report(error, "use of the store");
}
