// Where a request has come from, and where its answer goes.
import { encode, type Id } from "../../jsonrpc/codec.js";
import type { ErrorObject } from "../../jsonrpc/errors.js";
import type { RequestContext } from "../../primitives/context.js";
import type { Caller } from "../../protocol/caller.js";
import type { HeaderParameter } from "../../schema/subschemas.js";
import type { MaybePromise } from "../../util/async.js";
import type { JsonObject } from "../../util/json/values.js";
import type { HeaderSource, Reauthenticate, Reply } from "../transport.js";
import type { ServerSession } from "./session.js";

/** What a transport knows about a message, beside the message itself. */
export interface RequestSource {
  reply: Reply;
  caller: Caller;
  headers?: HeaderSource;
  /** @internal A stateless HTTP request has no session. */
  session?: ServerSession;
  /** @internal Sees a request once its settings are known, and throws an `RpcError` to refuse it. */
  validate?(request: RequestFacts): void;
  /** @internal Lets a subscription find out whether its credentials still hold. */
  reauthenticate?: Reauthenticate;
  /** @internal The server has made this request itself, to learn what the caller may see. */
  accessCheck?: {
    onList?(provider: object, context: RequestContext): MaybePromise<void>;
    /** It is for an upstream's resource, which only middleware can refuse. It may name the relay. */
    relay?: object | true;
  };
}

/** What a transport needs to check a request against its headers. */
export interface RequestFacts {
  method: string;
  params: JsonObject;
  /** The parameter that names what the request concerns, if its method has one. */
  subjectField: string | undefined;
  headerParameters: readonly HeaderParameter[];
}

/** Answers with an error before there is a call. */
export function refuse({ reply, session }: RequestSource, id: Id | null, error: ErrorObject): void {
  const shownId = id ?? session?.settings?.features.unreadableId;
  reply.end(encode({ kind: "error", id: shownId, error }), error);
}
