// A TCP relay in front of Redis, which can cut one instance off, slow it down, or stall one of its sockets.
import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** With `pauseMs`, it pauses that long after each chunk. */
export async function startRelay(port: number, { pauseMs = 0 } = {}) {
  let up = true;
  const sockets: Socket[] = [];
  const subscribed = new Set<Socket>();
  const stalled = new Set<Socket>();
  const relay = createServer({ noDelay: true }, (near) => {
    if (!up) return void near.destroy();
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    sockets.push(near, far);
    near.on("data", (chunk) => /\nsubscribe\r/i.test(`${chunk}`) && subscribed.add(near));
    const pass = (from: Socket, to: Socket) => {
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (chunk) => {
        if (!stalled.has(near)) to.write(chunk);
        if (pauseMs > 0 && from.pause()) setTimeout(() => from.resume(), pauseMs);
      });
    };
    pass(near, far);
    pass(far, near);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => void relay.close());
  return {
    url: `redis://127.0.0.1:${(relay.address() as AddressInfo).port}`,
    become(wanted: boolean) {
      up = wanted;
      if (!up) for (const socket of sockets.splice(0)) socket.destroy();
    },
    /** The sockets that have subscribed stay open, and carry nothing more. */
    stallSubscribers: () => subscribed.forEach((socket) => stalled.add(socket)),
  };
}
