import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { CacheHints } from "../../protocol/types.js";
import type { RunningWork } from "../../util/running-work.js";
import type { RequestWrapper, ServerExtension } from "../extension.js";
import type { Provider } from "../provider.js";
import type { CallEnvironment } from "./call.js";
import type { ListCache } from "./list-cache.js";
import type { PipelineMiddleware } from "./middleware.js";
import type { SubscriberEnvironment } from "./subscriber.js";

/** All that the pipeline needs from a server. None of it belongs to one client. */
export interface ServerState extends CallEnvironment, SubscriberEnvironment {
  readonly revisions: readonly RevisionFeatures[];
  readonly instructions: string | undefined;
  /** The cache hints of `server/discover`. */
  readonly cache: CacheHints | undefined;
  /** The first is outermost. */
  readonly middleware: PipelineMiddleware[];
  provider: Provider;
  readonly lists: ListCache;
  readonly extensions: ServerExtension[];
  /** What its extensions have put around the client's requests, by method. */
  readonly wrappers: Map<string, RequestWrapper>;
  readonly work: RunningWork;
}
