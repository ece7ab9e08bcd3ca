// One connection to an upstream. It is a client's session without the client's own judgement:
// nothing is cached, validated or sent again, and questions and notifications come out as they are.
import { transportFor } from "../connect.js";
import { tasksForClient } from "../extensions/tasks/client.js";
import type { Supervised } from "../host/supervisor.js";
import type { Limits } from "../protocol/limits.js";
import { featuresOf, type RevisionFeatures } from "../protocol/revisions.js";
import type { Implementation, ServerCapabilities } from "../protocol/types.js";
import { ClientError } from "../session/client/errors.js";
import type { ClientRelay } from "../session/client/options.js";
import { ClientSession } from "../session/client/session.js";
import { withDebug } from "../transports/debug.js";
import { abortable } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import { passingMeta } from "./convert.js";
import type { ProxySettings } from "./options.js";

/** Who the connection is for, and who hears what comes on it. */
export interface ConnectionOwner {
  clientInfo: Implementation | undefined;
  limits: Limits;
  relay: ClientRelay;
  onWarning(message: string): void;
  /** Notifications may have been missed. */
  onGap(capabilities: ServerCapabilities): void;
  /** The process or the session has ended, and with it all that it held. */
  onLost(error: Error): void;
  /** The process has ended, the session has been given back, or neither ever began. */
  onClosed(): void;
}

/** A negotiated connection to an upstream. */
export class UpstreamConnection implements Supervised {
  readonly session: ClientSession;

  private constructor(
    settings: ProxySettings,
    private readonly owner: ConnectionOwner,
  ) {
    const { clientInfo, limits, relay, onWarning, onGap, onLost } = owner;
    const { target, revisions } = settings;
    const transport = typeof target === "function" ? target() : transportFor({ ...target });
    const { name, version, title, description, icons, websiteUrl } = clientInfo ?? {};
    const info = { name, version, title, description, icons, websiteUrl };
    const listeners = { onWarning, onClose: onLost, onTraffic: withDebug(undefined) };
    const options = { ...info, ...listeners, revisions, limits, relay };
    this.session = new ClientSession(transport, options, [tasksForClient({})]);
    this.session.observer = {
      onOpened: async () => {},
      onNotification() {},
      onGap: () => onGap(this.capabilities),
      // A client would open a new session and go on, as if nothing had been lost.
      onSessionLost: () => onLost(new ClientError("session", "It has forgotten the session.")),
    };
  }

  get features(): RevisionFeatures {
    return this.session.description.features;
  }

  get capabilities(): ServerCapabilities {
    return this.session.description.capabilities;
  }

  /** Whether the process or the session has gone. */
  get isLost(): boolean {
    const { phase } = this.session.connection;
    return phase === "new" || phase === "closed";
  }

  static async open(
    settings: ProxySettings,
    signal: AbortSignal,
    owner: ConnectionOwner,
  ): Promise<UpstreamConnection> {
    let connection: UpstreamConnection | undefined;
    try {
      signal.throwIfAborted();
      connection = new UpstreamConnection(settings, owner);
      await abortable(connection.session.open(), signal);
    } catch (error) {
      if (connection) await connection.close();
      else owner.onClosed();
      throw error;
    }
    // The next caller is spared the probe, which some servers answer with silence or by exiting.
    if (connection.features.era === "handshake" && !("url" in settings.target))
      settings.revisions = settings.revisions.filter((one) => featuresOf(one)?.era === "handshake");
    return connection;
  }

  /** A stateless caller's notification states settings, which are not the upstream's. */
  notify(method: string, params: JsonObject): Promise<void> {
    return this.session.connection.notify(method, { ...params, _meta: passingMeta(params._meta) });
  }

  async ping(): Promise<void> {
    const method = this.features.era === "handshake" ? "ping" : "server/discover";
    await this.session.connection.request(method, {});
  }

  async close(): Promise<void> {
    await this.session.connection.close().finally(this.owner.onClosed);
  }
}
