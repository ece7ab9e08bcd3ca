// A Provider stands at the end of the server's pipeline, and has the tools, resources and prompts.
// It answers in the types of the newest revision, and does not decide how an input request travels.
// There are three: a server's own registry, a mounted server, and an upstream behind a proxy.
import type { InputRequest, InputResponse } from "../protocol/input-requests.js";
import type { Implementation, ListKind, ServerCapabilities } from "../protocol/types.js";
import type { HeaderParameter } from "../schema/subschemas.js";
import type { MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import type { CallEnvironment, ServerCall } from "./server/call.js";
import type { Change } from "./server/changes.js";
import type { RequestSource } from "./server/request-source.js";
import type { SessionUpdate } from "./server/session.js";

/** What a provider answers with: a result, an extension's result, or `InputRequired`. */
export type Outcome = MaybePromise<object>;

/** A provider's answer when it cannot go on without input from the client. */
export class InputRequired {
  constructor(
    /** What the client is asked, under keys that the provider chooses. */
    readonly inputRequests: ReadonlyMap<string, InputRequest>,
    /** The JSON that the provider needs to go on. A stateless client's retry brings it back. */
    readonly state: object,
    /** Goes on in this process, when the server has gathered the responses itself. */
    readonly resume: (responses: ReadonlyMap<string, InputResponse>) => Outcome,
    /** Other fields of the `input_required` result, such as an upstream's `_meta`. */
    readonly fields?: JsonObject,
  ) {}
}

/**
 * The state and the responses with which a provider goes on. A stateless client's retry brings
 * them.
 */
export interface Retry {
  /** The `state` of the last `InputRequired`. It is absent if the client responds unasked. */
  state: object | undefined;
  responses: ReadonlyMap<string, InputResponse>;
}

/** What a server says of itself in answer to `initialize` or `server/discover`. */
export interface Introduction {
  info: Implementation;
  capabilities: ServerCapabilities;
  instructions: string | undefined;
}

/** Begins to deliver an upstream's changes to a listen request, the ones that have waited first. */
export type RelayedChanges = (onChange: (change: Change) => void) => void;

/** A provider that passes requests on to another server, and so needs to hear more of each caller. */
export interface Relay {
  onNotification(source: RequestSource, method: string, params: JsonObject): void;
  onSessionUpdate(call: ServerCall, update: SessionUpdate): Promise<void>;
  /** Follows these for as long as the call lasts, and takes out the URIs that it will not report. */
  onListen(
    call: ServerCall,
    lists: readonly ListKind[],
    uris: Set<string>,
  ): RelayedChanges | undefined;
  /** A server has closed its last transport, or no longer has this relay. */
  onClose(server: CallEnvironment): Promise<void>;
}

/** Lists, calls, reads, completes and subscribes for the caller of each request. */
export interface Provider {
  readonly capabilities: ServerCapabilities;
  /** The relays at this provider or behind it. What they have is known only by asking them. */
  readonly relays?: readonly Relay[];
  /** Speaks in the server's place, if the server stands for another one. */
  introduce?(call: ServerCall): Promise<Introduction>;
  /** Gives one page of the list that `call.method` names. */
  list(call: ServerCall): Outcome;
  /** Gives a number that changes when any list does, unless this list depends on the caller. */
  listVersion?(method: string): number | undefined;
  /** Whether anything of this kind is hidden from some callers. */
  hides(list: ListKind): boolean;
  callTool(call: ServerCall, name: string, retry?: Retry): Outcome;
  getPrompt(call: ServerCall, name: string, retry?: Retry): Outcome;
  readResource(call: ServerCall, uri: string, retry?: Retry): Outcome;
  complete(call: ServerCall): Outcome;
  /** Throws if the caller must be told that it cannot follow these resources. */
  subscribe(call: ServerCall, uris: Iterable<string>): MaybePromise<void>;
  /** Serves a request that neither the spec nor an extension defines. */
  request(call: ServerCall): Outcome;
  /** Gives the listener for a client's notification, if there is one. */
  listenerFor(method: string): ((params: JsonObject) => unknown) | undefined;
  /** Gives the arguments of a tool that an HTTP request must repeat in headers. */
  headerParameters(tool: string): readonly HeaderParameter[];
}
