/** Where a connection stands. A server only ever passes through the handshake's phases. */
export type Phase =
  "new" | "probing" | "stateless" | "initializing" | "negotiated" | "ready" | "closed";

/** What can happen to a connection, whichever side one is on. */
export type LifecycleEvent =
  /** `server/discover` is sent. */
  | "discover"
  /** It is answered with a stateless revision that both speak. */
  | "discovered"
  /** `initialize` is sent. */
  | "initialize"
  /** It is answered with a revision that both speak. */
  | "agreed"
  /** `notifications/initialized` is sent. */
  | "initialized"
  /** Any other request is sent. */
  | "request"
  /** The server has forgotten the session, or its process has gone. */
  | "lost"
  | "close";

/** The lifecycle. An event that a phase does not list is not allowed in it. */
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

/** The phase that an event leads to, or nothing if the event is not allowed now. */
export function step(phase: Phase, event: LifecycleEvent): Phase | undefined {
  return LIFECYCLE[phase][event];
}

/** Gives the phase that an event leads to, and throws if the event is not allowed now. */
export function takeStep(phase: Phase, event: LifecycleEvent): Phase {
  const next = step(phase, event);
  if (next) return next;
  throw new Error(`The lifecycle does not allow "${event}" in the phase "${phase}".`);
}
