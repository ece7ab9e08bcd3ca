// Follows the lifecycle through a transcript, and reads what the two sides negotiated.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
import { step, type LifecycleEvent, type Phase } from "../../protocol/lifecycle.js";
import { dig, members } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { Terms } from "./story.js";
import { words } from "./summary.js";

const SENT = new Map<string, LifecycleEvent>([
  ["server/discover", "discover"],
  ["initialize", "initialize"],
  ["notifications/initialized", "initialized"],
]);

function eventOf({
  kind,
  from,
  method,
  body,
  session,
}: RecordedMessage): LifecycleEvent | undefined {
  if (kind !== "response") return from === "client" ? SENT.get(method) : undefined;
  if (body.result === undefined) return method === "initialize" ? "lost" : undefined;
  if (method === "initialize") return "agreed";
  return method === "server/discover" && session.revision ? "discovered" : undefined;
}

/** Returns the phase after a message. A message that the lifecycle forbids changes nothing. */
export function phaseAfter(phase: Phase, message: RecordedMessage): Phase {
  const event = eventOf(message);
  // A handshake opens a new session, even on a connection that served another client before.
  if (event) return step(event === "initialize" ? "new" : phase, event) ?? phase;
  // Discovery is optional: a client may simply send its first request.
  const bringsTerms = dig(message.params, "_meta", META.version) !== undefined;
  return bringsTerms && message.session.revision ? "stateless" : phase;
}

function nameOf(party: unknown): string {
  return `${words(dig(party, "name"))} ${words(dig(party, "version"))}`.trim();
}

function namesOf(capabilities: unknown): string[] {
  return members(capabilities).flatMap(([name, settings]) => {
    const parts = members(settings).flatMap(([part, value]) => (value ? [words(part)] : []));
    if (name === "extensions") return parts;
    return [words(parts.length > 0 ? `${name} (${parts.join(", ")})` : name)];
  });
}

/**
 * Returns the terms that a result settles. Every stateless request carries its own terms, so those
 * are returned only for discovery, or when the revision or the client differs from `known`.
 */
export function termsOf(
  { request, body, session }: RecordedMessage,
  known?: Terms,
): Terms | undefined {
  const { result } = body;
  if (!request || result === undefined) return undefined;
  if (request.method === "initialize") {
    return {
      revision: words(dig(result, "protocolVersion")) || "no revision",
      client: nameOf(request.params.clientInfo),
      server: nameOf(dig(result, "serverInfo")),
      clientCapabilities: namesOf(request.params.capabilities),
      serverCapabilities: namesOf(dig(result, "capabilities")),
    };
  }
  const meta = request.params._meta;
  const revision = dig(meta, META.version);
  if (!revision || !session.revision) return undefined;
  const discovers = request.method === "server/discover";
  const client = nameOf(dig(meta, META.clientInfo));
  if (!discovers && known?.revision === revision && known.client === client) return undefined;
  return {
    revision: words(revision),
    client,
    server: nameOf(dig(result, "_meta", META.serverInfo)),
    clientCapabilities: namesOf(dig(meta, META.capabilities)),
    serverCapabilities: discovers ? namesOf(dig(result, "capabilities")) : undefined,
  };
}
