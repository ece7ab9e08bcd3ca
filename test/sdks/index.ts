// A small program on each official SDK that is not in TypeScript. `install.sh` builds them.
//
// Every program takes one of these modes:
//
//   stdio            Serves stdio.
//   http             Serves Streamable HTTP on a free port of 127.0.0.1, and prints its URL.
//   client TARGET    Takes the steps that `tenon check-client` asks for.
//   tour TARGET      Uses all that `tenon-server.ts` offers, and prints what it saw as JSON.
//
// A target is a URL, or a command and its arguments. Every server offers what `tenon-server.ts` does.
// The programs keep their SDK's default settings. Where those leave out 2026-07-28, `--stateless`
// before the mode makes the one change that the SDK needs to speak it.
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Command, launch } from "../../src/util/process/launch.js";

export type Era = "handshake" | "stateless";
export type Mode = "stdio" | "http" | "client" | "tour";

/** One way to run a program in a mode. */
export interface Variant extends Command {
  args: string[];
  /** What differs from the SDK's defaults, if anything does. */
  setting?: string;
  /** The eras that the program is meant to speak when it is run this way. */
  eras: Era[];
}

/** An SDK's program. Each mode lists its variants, and the one with default settings comes first. */
export interface Sdk extends Record<Mode, Variant[]> {
  /** The language, the package and its pinned version, such as "Python mcp 2.4.1". */
  name: string;
  /** Why the program cannot run here, if there is a reason. */
  lacks?: string;
}

interface Program extends Command {
  args: string[];
  name: string;
  /** The file that `install.sh` makes last. */
  built: string;
  /** What `--stateless` changes, in each mode that needs it. */
  stateless?: Partial<Record<Exclude<Mode, "tour">, Pick<Variant, "setting" | "eras">>>;
}

const source = (file: string) => fileURLToPath(new URL(file, import.meta.url));
const built = (file: string) =>
  resolve(process.env.SDKS_DIR || source("../../.cache/tools/sdks"), file);
const pinned = (file: string, pattern: RegExp) =>
  pattern.exec(readFileSync(source(file), "utf8"))![1];

function sdkOf({ name, built, command, args, stateless = {} }: Program): Sdk {
  function variants(mode: Mode): Variant[] {
    const other = stateless[mode === "tour" ? "client" : mode];
    const usual = { command, args: [...args, mode] };
    if (!other) return [{ ...usual, eras: ["handshake", "stateless"] }];
    return [
      { ...usual, eras: ["handshake"] },
      { command, args: [...args, "--stateless", mode], ...other },
    ];
  }
  return {
    name,
    lacks: existsSync(built) ? undefined : `there is no ${built}: run test/sdks/install.sh`,
    stdio: variants("stdio"),
    http: variants("http"),
    client: variants("client"),
    tour: variants("tour"),
  };
}

const modernPackage = { setting: "package modern", eras: ["stateless" as const] };

export const SDKS: Sdk[] = [
  sdkOf({
    name: `Python mcp ${pinned("python/requirements.txt", /^mcp==(.+)$/m)}`,
    built: built("python/installed"),
    command: built("python/bin/python"),
    // With `-B`, Python writes no bytecode into the source tree.
    args: ["-B", source("python/peer.py")],
  }),
  sdkOf({
    name: `Go go-sdk ${pinned("go/go.mod", /go-sdk v(\S+)/)}`,
    built: built("go/peer"),
    command: built("go/peer"),
    args: [],
    // Without sessions, this server cannot put a question to a client that made a handshake.
    stateless: { http: { setting: "Stateless: true", eras: ["stateless"] } },
  }),
  sdkOf({
    name: `Rust rmcp ${pinned("rust/Cargo.toml", /^rmcp = \{ version = "=(.+?)"/m)}`,
    built: built("rust/debug/peer"),
    command: built("rust/debug/peer"),
    args: [],
    stateless: {
      client: { setting: "ClientLifecycleMode::Auto", eras: ["handshake", "stateless"] },
    },
  }),
  sdkOf({
    name: `Java mcp ${pinned("java/pom.xml", />mcp<\/artifactId>\s*<version>(.+?)</)}`,
    built: built("java/classes.jsa"),
    command: "java",
    args: [
      `@${built("java/options")}`,
      `-XX:SharedArchiveFile=${built("java/classes.jsa")}`,
      "Peer",
    ],
    stateless: { stdio: modernPackage, http: modernPackage, client: modernPackage },
  }),
];

/** Starts a program in its `http` mode, and resolves once it has printed its URL. */
export async function startHttp(command: Command) {
  const { child, exited, stop } = await launch(command);
  let printed = "";
  let logged = "";
  child.stderr.on("data", (chunk) => (logged = (logged + chunk).slice(-4000)));
  const url = await new Promise<string>((resolve, reject) => {
    const read = (chunk: Buffer) => {
      const [, url] = /^(http:\S+)\n/m.exec((printed += chunk)) ?? [];
      if (!url) return;
      child.stdout.off("data", read).resume();
      resolve(url);
    };
    child.stdout.on("data", read);
    void exited.then(() => reject(new Error(`The server ended early: ${logged}`)));
  });
  return { url, close: () => stop(100) };
}
