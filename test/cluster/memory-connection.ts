import type { Store } from "mcp-tenon";
import type { StoreConnection } from "./pair.js";

/** A memory store, as an instance would see it across a network. */
export function connectTo({ shared: _, subscribe, ...methods }: Store): StoreConnection {
  let up = true;
  const restorers = new Set<() => void>();
  const listen: Store["subscribe"] = async (channel, listener, onRestored) => {
    const leave = await subscribe(channel, (message) => up && listener(message));
    const restore = () => onRestored?.();
    restorers.add(restore);
    return () => restorers.delete(restore) && leave();
  };
  const guarded = Object.entries({ ...methods, subscribe: listen }).map(([name, method]) => [
    name,
    async (...args: unknown[]) => {
      if (!up) throw new Error("The connection is cut.");
      return Reflect.apply(method as () => unknown, undefined, args);
    },
  ]);
  const store = { ...Object.fromEntries(guarded), shared: true };
  return {
    store,
    cut: async () => void (up = false),
    async reconnect() {
      up = true;
      store.upSince = Date.now();
      restorers.forEach((restore) => restore());
    },
  };
}
