import type { Revision } from "../protocol/revisions.js";

/** The condition of one server of a host, as `host.status()` reports it. */
export interface ServerStatus {
  name: string;
  /** `blocked` means that the `allow` option leaves the server out. */
  state: "starting" | "ready" | "restarting" | "failed" | "disabled" | "blocked" | "closed";
  /** The protocol revision of the latest connection. */
  revision: Revision | undefined;
  /** The last error. It stays here after the server has recovered. */
  error: string | undefined;
  /** How many times the host has connected to the server again. */
  restarts: number;
  /** The server's instructions for a model. They are left out while they differ from their pin. */
  instructions: string | undefined;
}
