// Chooses where a server keeps its changes, sessions and events: in the core's own memory, or in
// the forms that this folder builds on a `Store`. So the core never asks whether a store is shared.
import type { StoreFactory } from "../session/server/binding.js";
import { ChangeFeed } from "../session/server/changes.js";
import { MemoryConnectionStore } from "../session/server/stores/connection-store.js";
import { MemoryEventStore } from "../session/server/stores/event-store.js";
import { sessionTable } from "../session/server/stores/held-session.js";
import { MemorySessionStore } from "../session/server/stores/session-store.js";
import type { ClusterEnvironment } from "./environment.js";
import { SharedChangeFeed } from "./shared-changes.js";
import { SharedConnectionStore } from "./shared-connections.js";
import { SharedEventStore } from "./shared-events.js";
import { SharedSessionStore } from "./shared-sessions.js";
import type { Store } from "./store.js";

/**
 * Gives the feed that carries a server's changes, to other instances too if the store is shared.
 */
export function changeFeedFor(store: Store, report: ClusterEnvironment["report"]): ChangeFeed {
  return store.shared ? new SharedChangeFeed(store, report) : new ChangeFeed();
}

/** Gives what makes the stores of each transport. `given` is the store that the user chose. */
export function storesFor(given: Store | undefined, server: ClusterEnvironment): StoreFactory {
  const { store, limits } = server;
  const memoryEvents = new MemoryEventStore(limits);
  return {
    open() {
      const table = sessionTable(limits);
      const events = given ? new SharedEventStore(server) : memoryEvents;
      if (!store.shared) {
        const sessions = new MemorySessionStore(server, table);
        const connections = new MemoryConnectionStore(limits, table);
        return { sessions, events, connections, records: store };
      }
      const sessions = new SharedSessionStore(server, table);
      const connections = new SharedConnectionStore(server, table);
      return { sessions, events, connections, records: store };
    },
    pause() {
      memoryEvents.sweeper.pause();
      if (!store.shared) store.stopTimers?.();
    },
  };
}
