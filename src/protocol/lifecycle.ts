// The lifecycle is one table, with no I/O, that both roles take their steps from.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning

/** Where a connection stands. A server passes only through the phases of the handshake. */
export type Phase =
  "new" | "probing" | "stateless" | "initializing" | "negotiated" | "ready" | "closed";

/** What can happen to a connection, whichever side one is on. */
export type LifecycleEvent =
  /** `server/discover` is sent. */
  | "discover"
  /** `server/discover` is answered with a stateless revision that both sides speak. */
  | "discovered"
  /** `initialize` is sent. */
  | "initialize"
  /** `initialize` is answered with a revision that both sides speak. */
  | "agreed"
  /** `notifications/initialized` is sent. */
  | "initialized"
  /** Any other request is sent. */
  | "request"
  /** The server has forgotten the session, or its process has gone. */
  | "lost"
  | "close";

/** The phase that each event leads to. An event that a phase does not list is not allowed in it. */
export const LIFECYCLE: Readonly<Record<Phase, Partial<Record<LifecycleEvent, Phase>>>> = {
  new: { discover: "probing", initialize: "initializing", close: "closed" },
  probing: { discovered: "stateless", initialize: "initializing", lost: "new", close: "closed" },
  stateless: { request: "stateless", close: "closed" },
  // A slow server's answer to the probe still counts after the handshake has been tried.
  initializing: { agreed: "negotiated", discovered: "stateless", lost: "new", close: "closed" },
  // Over HTTP a request can overtake `notifications/initialized`.
  negotiated: { initialized: "ready", request: "negotiated", lost: "new", close: "closed" },
  ready: { request: "ready", lost: "new", close: "closed" },
  closed: {},
};

/** Gives the phase that an event leads to, or nothing if the event is not allowed now. */
export function nextPhase(phase: Phase, event: LifecycleEvent): Phase | undefined {
  return LIFECYCLE[phase][event];
}

/** Gives the phase that an event leads to, and throws if the event is not allowed now. */
export function takeStep(phase: Phase, event: LifecycleEvent): Phase {
  const next = nextPhase(phase, event);
  if (next) return next;
  throw new Error(`The lifecycle does not allow "${event}" in the phase "${phase}".`);
}
