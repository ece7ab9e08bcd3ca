// What can be told of a `requestState` from outside. To a client it is opaque. The checker looks
// inside only to alter it in ways that a server has to notice.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { isRecord, readJson, writeJson, type JsonRecord } from "../transcript/json.js";
import { MARKER } from "../transcript/nonexistent.js";

const MAX_STATE_LENGTH = 20_000;
const MAX_EDITS = 4;
const MAX_DEPTH = 4;
const SEPARATOR = /([.:|~])/;
/** Matches at least 16 bytes in base64, or 11 in hexadecimal. */
const OPAQUE = /^[\w+/=-]{22,}$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const SIGNATURE_MEMBER = /^(sig|signature|h?mac)$/i;

/** The value that an altered state holds in place of a text. */
export const ALTERED_VALUE = `${MARKER}altered`;

/** A part of a state that holds a JSON object, with the way to write another in its place. */
interface Payload {
  value: JsonRecord;
  write(value: unknown): string;
}

/** A state, cut into parts. */
interface Anatomy {
  parts: string[];
  /** The index of the last part that can be read, and what it holds. */
  readable?: { at: number; payload: Payload };
  /** The index of the last part that looks like a signature or a ciphertext. */
  opaque: number;
}

function payloadIn(part: string): Payload | undefined {
  const plain = readJson(part);
  if (isRecord(plain)) return { value: plain, write: writeJson };
  const value = readJson(Buffer.from(part, "base64").toString());
  const encoding = /[+/=]/.test(part) ? "base64" : "base64url";
  return isRecord(value)
    ? { value, write: (other) => Buffer.from(writeJson(other)).toString(encoding) }
    : undefined;
}

function anatomyOf(state: string): Anatomy {
  if (state.length > MAX_STATE_LENGTH) return { parts: [state], opaque: 0 };
  // Plain JSON may hold separators of its own, so only what follows it is cut.
  const [, json = "", rest = state] = /^(\{.*\})(.*)$/s.exec(state) ?? [];
  const parts = [json, ...rest.split(SEPARATOR)];
  const payloads = parts.map(payloadIn);
  const at = payloads.findLastIndex(Boolean);
  const payload = payloads[at];
  const opaque = parts.findLastIndex(
    (part, index) => !payloads[index] && OPAQUE.test(part) && !UUID.test(part),
  );
  return { parts, opaque, readable: payload && { at, payload } };
}

const signatureMemberOf = ({ readable }: Anatomy): string | undefined =>
  Object.keys(readable?.payload.value ?? {}).find((name) => SIGNATURE_MEMBER.test(name));

/**
 * Tells how a state looks. `signed` is readable and has a signature, `plain` is readable and has
 * none, and `opaque` may be encrypted or may only name something that the server keeps.
 */
export function formOfState(state: string): "signed" | "plain" | "opaque" | "short" {
  const anatomy = anatomyOf(state);
  if (!anatomy.readable) return anatomy.opaque === -1 ? "short" : "opaque";
  return anatomy.opaque !== -1 || signatureMemberOf(anatomy) ? "signed" : "plain";
}

/** Changes one character in a way that changes the bytes in base64 and in hexadecimal alike. */
function withOneCharacterChanged(text: string): string {
  const at = text.length >> 1;
  return text.slice(0, at) + (text[at] === "0" ? "1" : "0") + text.slice(at + 1);
}

/** Returns copies of a value with one member changed, except members that the client supplied. */
function edits(value: unknown, supplied: string, depth = 0): unknown[] {
  if (typeof value === "boolean") return [!value];
  if (typeof value !== "object" && supplied.includes(writeJson(value))) return [];
  if (typeof value === "string") return [ALTERED_VALUE];
  if (typeof value === "number") return [value * 2 + 1];
  if (!isRecord(value) || depth > MAX_DEPTH) return [];
  return Object.entries(value)
    .slice(0, 2 * MAX_EDITS)
    .flatMap(([name, member]) =>
      edits(member, supplied, depth + 1).map((other) => ({ ...value, [name]: other })),
    );
}

/** Returns a state with its signature changed, cut in half and left out. */
export function withDamagedSignature(state: string): string[] {
  const anatomy = anatomyOf(state);
  const { parts, opaque, readable } = anatomy;
  const member = signatureMemberOf(anatomy);
  const signature = parts[opaque] ?? readable?.payload.value[member ?? ""];
  if (typeof signature !== "string") return [];
  const half = signature.slice(0, (signature.length >> 3) << 2);
  return [withOneCharacterChanged(signature), half, ...(readable ? [""] : [])].map((other) => {
    if (opaque !== -1 || !readable) return parts.with(opaque, other).join("");
    const { at, payload } = readable;
    return parts.with(at, payload.write({ ...payload.value, [member ?? ""]: other })).join("");
  });
}

/** Returns a state with one of its values changed. `supplied` is all that the client has sent. */
export function withEditedContent(state: string, supplied: string): string[] {
  const { parts, readable } = anatomyOf(state);
  if (!readable) return [];
  const all = edits(readable.payload.value, supplied).slice(0, 2 * MAX_EDITS);
  return all.map((value) => parts.with(readable.at, readable.payload.write(value)).join(""));
}
