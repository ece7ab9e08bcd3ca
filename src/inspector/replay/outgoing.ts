// A recorded message in the form that a client's transport takes.
import type { Id } from "../../jsonrpc/codec.js";
import type { Outgoing } from "../../session/transport.js";
import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, isRecord, type JsonRecord } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { Frame } from "../../transcript/types.js";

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
  body?: JsonRecord,
): Outgoing {
  const { kind, id, method, params, definition } = messages[0] ?? {};
  const spoken = dig(params, "_meta", META.version) ?? session.revision;
  return {
    text,
    method: kind === "response" ? undefined : method,
    params: isRecord(body?.params) ? body.params : undefined,
    id: kind === "request" && isRecordedId(id) ? transportId(id) : undefined,
    // An unknown revision goes into the header too, or the server would refuse the mismatch instead.
    revision: method === "initialize" ? undefined : (spoken as Outgoing["revision"]),
    inputSchema: isRecord(definition?.inputSchema) ? definition.inputSchema : undefined,
  };
}
