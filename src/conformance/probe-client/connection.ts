import type { HeaderChanges, ProbeExchange } from "./exchange.js";

/** A connection that carries text to a server. It knows nothing of JSON-RPC. */
export interface ProbeConnection {
  /** Sends one line or body. Over HTTP, it returns the exchange that carries the body. */
  send(text: string, headers: HeaderChanges, inCapitals?: boolean): ProbeExchange | undefined;
  /** Ends the connection. If `exitMs` is set, a process has that long to exit by itself. */
  close(exitMs?: number): Promise<void>;
}
