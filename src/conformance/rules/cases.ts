// One rule can be broken by several bugs: two tools may each hang. A case names where a rule was
// broken, in words that are the same on every run, so that a baseline can accept one bug alone.
import { clip, show } from "../../transcript/json.js";
import type { Frame } from "../../transcript/types.js";

/** A message longer than this may be lost to a buffer of a fixed size. */
const LONG_BYTES = 60_000;
/** Matches the characters that some readers take for the end of a line, although JSON does not. */
const LINE_LIKE = /[\u0085\u2028\u2029]/;

/** The probes that call tools with unusual arguments, in which a tool may have a bug of its own. */
export const INVALID_CALLS = "invalid calls";
export const EDGE_VALUES = "edge values";

/** Whether a frame is a well-formed request that every server answers and that changes nothing. */
export function isNoop({ messages: [request, ...more], value }: Frame): boolean {
  if (request?.kind !== "request" || request.flaw || more.length > 0 || Array.isArray(value))
    return false;
  return request.method === "ping" || request.method === "server/discover";
}

/** Names a frame by its method and its tool, prompt or URI. If they say too little, adds its probe. */
export function caseOf(frame: Frame): string {
  const [message] = Array.isArray(frame.value) ? [] : frame.messages;
  const method =
    message && !message.flaw && message.kind !== "response" && clip(message.method, 60);
  if (!method || isNoop(frame))
    return (method || "a message") + (frame.probe ? ` in the probe "${frame.probe}"` : "");
  const subject = message.params.name ?? message.params.uri;
  return typeof subject === "string" ? `${method} ${show(subject)}` : method;
}

/** Names a frame as the cause of a crash or a hang, which may lie in unusual arguments. */
export function causeOf(frame: Frame): string {
  const { probe } = frame;
  const isUnusual = !isNoop(frame) && (probe === INVALID_CALLS || probe === EDGE_VALUES);
  return caseOf(frame) + (isUnusual ? ` in the probe "${probe}"` : "");
}

/** Says what is unusual in a frame's text and might have made a reader lose it, if anything is. */
export function oddityOf({ text }: Frame): string {
  const bytes = Buffer.byteLength(text);
  const code = LINE_LIKE.exec(text)?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  const oddities = [
    ...(bytes > LONG_BYTES ? [`is ${bytes} bytes long`] : []),
    ...(code ? [`holds the character U+${code}, which does not end a line`] : []),
  ];
  return oddities.length > 0 ? ` (the message ${oddities.join(" and ")})` : "";
}

/** Says where a text stops being JSON, and shows the text around that place. */
export function whereJsonBreaks(text: string): string {
  if (text.trim() === "") return "a blank line";
  if (!/^\s*[{["]/.test(text)) return clip(text);
  let reason = "";
  try {
    JSON.parse(text);
  } catch (error) {
    reason = (error as Error).message;
  }
  const stated = Number(/at position (\d+)/.exec(reason)?.[1] ?? NaN);
  const at = /end of JSON/.test(reason) ? text.length : stated;
  const size = `${Buffer.byteLength(text)} bytes`;
  if (Number.isNaN(at)) return `${size} that are not JSON: ${reason}`;
  const around = `${at > 50 ? "…" : ""}${text.slice(Math.max(0, at - 50), at)}⟨here⟩${clip(text.slice(at), 30)}`;
  return at >= text.length
    ? `JSON that is cut short after ${size}: ${around}`
    : `${size} that stop being JSON at character ${at}: ${around}`;
}
