// Converts a recorded message to the form that a client transport takes.
import { TASKS_EXTENSION } from "../../extensions/tasks/protocol.js";
import type { Id } from "../../jsonrpc/codec.js";
import type { Outgoing } from "../../session/transport.js";
import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, isRecord, type JsonRecord } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { Frame } from "../../transcript/types.js";

const LONG_ID = "\0integer ";

/** Returns the id under which a transport knows a request. A bigint has to become a string. */
export function transportId(id: Id | bigint): Id {
  return typeof id === "bigint" ? LONG_ID + id : id;
}

/** Returns the `idKey` of the request that a transport knows under this id. */
export function keyOfTransportId(id: Id): string {
  return typeof id === "string" && id.startsWith(LONG_ID) ? id.slice(LONG_ID.length) : idKey(id);
}

/** Describes a recorded frame to a transport, which will send it as `text`. */
export function outgoingOf(
  { messages, session }: Frame,
  text: string,
  body?: JsonRecord,
): Outgoing {
  const { kind, id, method, params, definition } = messages[0] ?? {};
  const revision = dig(params, "_meta", META.version) ?? session.revision;
  return {
    text,
    method: kind === "response" ? undefined : method,
    params: isRecord(body?.params) ? body.params : undefined,
    id: kind === "request" && isRecordedId(id) ? transportId(id) : undefined,
    // Even an unknown revision goes into the header. Otherwise the server would complain that the
    // header and the body differ, rather than about the revision.
    revision: method === "initialize" ? undefined : (revision as Outgoing["revision"]),
    subjectField: TASKS_EXTENSION.methods.get(method ?? "")?.subjectField,
    inputSchema: isRecord(definition?.inputSchema) ? definition.inputSchema : undefined,
  };
}
