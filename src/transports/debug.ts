import type { TrafficListener } from "../session/transport.js";
import { redactSecretFields } from "../util/secret-fields.js";
import { printableLine } from "../util/text.js";

const SHOWN_CHARS = 4000;

/** A traffic listener that also prints to stderr when `MCP_DEBUG=1`. */
export function withDebug(listener: TrafficListener | undefined): TrafficListener | undefined {
  if (process.env.MCP_DEBUG !== "1") return listener;
  return (from, text) => {
    const arrow = from === "client" ? "client → server" : "server → client";
    process.stderr.write(`${arrow} ${printableLine(redactSecretFields(text), SHOWN_CHARS)}\n`);
    listener?.(from, text);
  };
}
