import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

const CUT_EVERY = 40;

/** A proxy that cuts a connection in the middle of every fortieth chunk from the server. */
export class FlakyProxy {
  isCutting = false;
  cuts = 0;
  #chunks = 0;
  readonly #listener = createServer({ noDelay: true }, (downstream) => this.#relay(downstream));

  private constructor(private readonly server: URL) {}

  static async to(server: URL): Promise<FlakyProxy> {
    const proxy = new FlakyProxy(server);
    await once(proxy.#listener.listen(0, "127.0.0.1").unref(), "listening");
    return proxy;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}/mcp`;
  }

  close(): void {
    this.#listener.close();
  }

  #relay(downstream: Socket): void {
    const { port, hostname: host } = this.server;
    const upstream = connect({ port: Number(port), host, noDelay: true });
    downstream.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => downstream.end());
    downstream.pipe(upstream);
    upstream.on("data", (chunk) => {
      if (!this.isCutting || ++this.#chunks % CUT_EVERY !== 0) return void downstream.write(chunk);
      this.cuts++;
      downstream.end(chunk.subarray(0, chunk.length >> 1));
      upstream.destroy();
    });
  }
}
