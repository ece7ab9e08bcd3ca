// An extension adds to the protocol without the core knowing of it. It brings its capability, its
// rows of the method table and its hooks, and `src/server.ts` and `src/client.ts` plug it in.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#extension-negotiation
import type { ToolEntry } from "../primitives/tools.js";
import { METHODS, type Method } from "../protocol/methods.js";
import type { RevisionFeatures } from "../protocol/revisions.js";
import type { JsonObject } from "../util/json/values.js";
import type { OptionNames } from "../util/options.js";
import type { Outcome, Retry } from "./provider.js";
import type { ServerCall } from "./server/call.js";

/** What both roles need to know about an extension. */
export interface Extension {
  /** The key under which both sides declare it, in `capabilities.extensions`. */
  readonly id: string;
  /** The only era in which it exists. */
  readonly era: RevisionFeatures["era"];
  readonly methods: ReadonlyMap<string, Method>;
  /** The `resultType` that it adds to a method of the spec, by method. */
  readonly resultTypes: ReadonlyMap<string, string>;
}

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

/** An extension as a server uses it. */
export interface ServerExtension extends Extension {
  /** Serves a request for one of its `methods`. */
  serve(call: ServerCall, subject: string): Outcome;
  /** The options that it adds to `server.tool`. */
  readonly toolOptions: OptionNames;
  /** Sees each tool as it is registered. If it takes the calls over, the server declares it. */
  onTool(tool: ToolEntry, options: JsonObject): ToolRunner | undefined;
  /** Reads its part of the filter of `subscriptions/listen`, if the filter has one. */
  onListen(call: ServerCall, filter: JsonObject): Promise<ExtensionSubscription> | undefined;
}

/** Gives a method's row of the method table, whether the spec or an extension defines it. */
export function methodOf(name: string, extensions: readonly Extension[]): Method | undefined {
  return (
    METHODS.get(name) ?? extensions.find(({ methods }) => methods.has(name))?.methods.get(name)
  );
}
