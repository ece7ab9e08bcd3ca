// An extension adds to the protocol without the core knowing of it. It brings its capability, its
// rows of the method table and its hooks. `src/server.ts` and `src/client.ts` plug in those that are
// always there. Any other is plugged in by its first use, so a program that has none never loads it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#extension-negotiation
import type { ToolEntry } from "../primitives/tools.js";
import type { Extension } from "../protocol/methods.js";
import type { JsonObject } from "../util/json/values.js";
import type { OptionNames } from "../util/options.js";
import type { Outcome, Retry } from "./provider.js";
import type { ServerCall } from "./server/call.js";
import type { Listed } from "./server/registry/lists.js";

/** An extension as a client uses it. */
export interface ClientExtension extends Extension {
  readonly isDeclared: boolean;
}

/** Serves calls of one tool, in place of the registry. */
export type ToolRunner = (call: ServerCall, retry: Retry | undefined) => Outcome;

/** An extension's part of one `subscriptions/listen` request. */
export interface ExtensionSubscription {
  /** The fields that it adds to the acknowledgement. */
  granted: JsonObject;
  /** About how much memory it holds. */
  bytes: number;
  /** Starts to notify, and gives the function that stops. `notify` is false if nobody took it. */
  start(notify: (method: string, params: { _meta?: object }) => boolean): () => void;
}

/** Serves a client's request by calling `next`, which leads to the middleware. */
export type RequestWrapper = (call: ServerCall, next: () => Outcome) => Outcome;

/** How one server is mounted on another. */
export interface MountPlace {
  /** Tells it from the other mounts of the outer server. */
  readonly label: string;
  /** What comes before the names of the inner server's tools and prompts. */
  readonly lead: string;
}

/** An extension as one server uses it. */
export interface ServerExtension extends Extension {
  /** Serves a request for one of its `methods`. */
  serve?(call: ServerCall, subject: string): Outcome;
  /** Wraps the client's requests for methods of the spec, outside all middleware, by method. */
  readonly wrappers?: Readonly<Record<string, RequestWrapper>>;
  /** The options that it adds to `server.tool`. */
  readonly toolOptions?: OptionNames;
  /** Sees each tool as it is registered. If it takes the calls over, the server declares it. */
  onTool?(tool: ToolEntry, options: JsonObject): ToolRunner | undefined;
  /** Reads its part of the filter of `subscriptions/listen`, if the filter has one. */
  onListen?(call: ServerCall, filter: JsonObject): Promise<ExtensionSubscription> | undefined;
  /** Gives what a mounted server adds to a list. The entries have their prefix already. */
  onMountedList?(call: ServerCall, mount: MountPlace, entries: Listed[]): Listed[];
}
