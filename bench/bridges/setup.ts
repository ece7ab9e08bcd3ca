import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Child } from "../drivers/child.js";
import type { Era } from "../drivers/messages.js";
import type { Bridge, Direction } from "./bridges.js";
import type { CheckContext } from "./checks.js";
import { officialClient, type Endpoint, type OfficialClient } from "./clients.js";
import { Journal } from "./journal.js";
import { environmentIn, listeningBridge } from "./launch.js";

export interface Pair {
  clientEra: Era;
  serverEra: Era;
}

const ERAS: Era[] = ["handshake", "stateless"];
export const PAIRS: Pair[] = ERAS.flatMap((clientEra) =>
  ERAS.map((serverEra) => ({ clientEra, serverEra })),
);

export interface SetupOptions extends Pair {
  /** Without a bridge, the server is put on the client's transport and reached directly. */
  bridge?: Bridge;
  direction: Direction;
  /** The folder of Tenon's build. */
  dist: string;
}

const SERVER = fileURLToPath(new URL("server.js", import.meta.url));

/** An official client, a bridge and an official server. Close it even if `open` fails. */
export class Setup {
  readonly #folder = mkdtempSync(join(tmpdir(), "tenon-bridges-"));
  readonly #env = environmentIn(this.#folder);
  readonly #journal = new Journal(join(this.#folder, "journal"));
  readonly #children: Child[] = [];
  #client: OfficialClient | undefined;
  #clientStderr = "";

  constructor(private readonly options: SetupOptions) {
    writeFileSync(this.#journal.file, "");
  }

  /** What the bridge and the server have written to standard error. */
  get stderr(): string {
    return this.#clientStderr + this.#children.map(({ stderr }) => stderr).join("");
  }

  async open(): Promise<CheckContext> {
    const { clientEra, serverEra } = this.options;
    const client = (this.#client = officialClient(clientEra, await this.#endpoint()));
    client.stderr?.on("data", (chunk) => (this.#clientStderr += chunk));
    await client.connect();
    return { client, journal: this.#journal, serverEra };
  }

  async close(): Promise<void> {
    await this.#client?.close();
    for (const child of this.#children) {
      child.process.kill();
      await child.stop();
    }
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #endpoint(): Promise<Endpoint> {
    const { bridge, direction, serverEra, dist } = this.options;
    const env = this.#env;
    const server = (transport: string) => [SERVER, transport, serverEra, this.#journal.file];
    const start = (args: string[]): Child => {
      const child = new Child(args, { cwd: this.#folder, channel: false, env });
      this.#children.push(child);
      return child;
    };
    if (direction === "stdio-http") {
      if (!bridge) return { args: server("stdio"), env };
      const url = await start(server("http")).url();
      return { args: bridge[direction]!(url.href, { dist, serverEra }), env };
    }
    if (!bridge) return start(server("http")).url();
    const command = [process.execPath, ...server("stdio")];
    return (await listeningBridge(bridge, command, { dist, serverEra }, start)).url;
  }
}
