// A recorded message in the form that a client's transport takes.
import { idKey, isId } from "../../conformance/envelope.js";
import { dig, isObject, type JsonObject } from "../../conformance/json.js";
import type { Frame } from "../../conformance/model.js";
import { META } from "../../conformance/revisions.js";
import type { Id } from "../../jsonrpc/codec.js";
import type { Outgoing } from "../../session/seam.js";

const LONG_ID = "\0integer ";

/** The name by which a transport knows a request. It takes no bigint, so that becomes text. */
export function transportId(id: Id | bigint): Id {
  return typeof id === "bigint" ? LONG_ID + id : id;
}

/** The `idKey` of the request that a transport knows by this name. */
export function keyOfTransportId(id: Id): string {
  return typeof id === "string" && id.startsWith(LONG_ID) ? id.slice(LONG_ID.length) : idKey(id);
}

/** A recorded frame, to be sent as this text. */
export function outgoingOf(
  { messages, session }: Frame,
  text: string,
  body?: JsonObject,
): Outgoing {
  const { kind, id, method, params, definition } = messages[0] ?? {};
  const spoken = dig(params, "_meta", META.version) ?? session.revision;
  return {
    text,
    method: kind === "response" ? undefined : method,
    params: isObject(body?.params) ? body.params : undefined,
    id: kind === "request" && isId(id) ? transportId(id) : undefined,
    // An unknown revision goes into the header too, or the server would refuse the mismatch instead.
    revision: method === "initialize" ? undefined : (spoken as Outgoing["revision"]),
    inputSchema: isObject(definition?.inputSchema) ? definition.inputSchema : undefined,
  };
}
