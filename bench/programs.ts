// The subjects that are not Node scripts. Each is installed into .cache when a run first needs it.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./drivers/install.js";

export interface Program {
  /** Its executable and first arguments, as started in the temporary project. */
  command: [string, ...string[]];
  /** The version of its SDK. */
  version: string;
  /** The folder that it is installed in. */
  folder: string;
  /** The files from which it is installed. When one changes, it is installed again. */
  inputs: string[];
  build(): void;
}

const SOURCES = join(ROOT, "bench", "subjects");
const GO_FOLDER = join(ROOT, ".cache", "bench", "go");
const PYTHON_FOLDER = join(ROOT, ".cache", "bench", "python");
const INTERPRETER = join(PYTHON_FOLDER, "bin", "python");
const REQUIREMENTS = join(SOURCES, "python", "requirements.txt");
const SDK_REQUIREMENTS = join(ROOT, "test", "sdks", "python", "requirements.txt");

const versionIn = (file: string, pattern: RegExp): string =>
  pattern.exec(readFileSync(file, "utf8"))![1]!;

const run = (command: string, args: string[], env = process.env): string =>
  execFileSync(command, args, { env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

export const GO: Program = {
  command: [join(GO_FOLDER, "server")],
  version: versionIn(join(SOURCES, "go", "go.mod"), /go-sdk v(\S+)/),
  folder: GO_FOLDER,
  inputs: ["go.mod", "main.go", "realistic.go"].map((name) => join(SOURCES, "go", name)),
  build() {
    // Go reads its telemetry mode from a file in the folder of settings, so it gets a folder of its
    // own. The user's other settings, such as a proxy, still apply.
    const settings = process.env.XDG_CONFIG_HOME ?? join(homedir(), ".config");
    const GOENV = process.env.GOENV ?? join(settings, "go", "env");
    const XDG_CONFIG_HOME = join(GO_FOLDER, "config");
    const env = { ...process.env, GOENV, XDG_CONFIG_HOME, CGO_ENABLED: "0" };
    run("go", ["telemetry", "off"], env);
    run("go", ["build", "-C", join(SOURCES, "go"), "-o", this.command[0]], env);
  },
};

export const PYTHON: Program = {
  command: [INTERPRETER, "python/server.py"],
  version: versionIn(SDK_REQUIREMENTS, /^mcp==(\S+)/m),
  folder: PYTHON_FOLDER,
  inputs: [REQUIREMENTS, SDK_REQUIREMENTS],
  build() {
    run("python3", ["-m", "venv", "--clear", "--without-pip", PYTHON_FOLDER]);
    const pip = ["-m", "pip", "--python", INTERPRETER, "--disable-pip-version-check"];
    run("python3", [...pip, "install", "--no-deps", "--only-binary=:all:", "-r", REQUIREMENTS]);
  },
};

const stampOf = ({ folder }: Program): string => join(folder, "installed");

const digestOf = ({ inputs }: Program): string =>
  inputs
    .reduce((hash, file) => hash.update(readFileSync(file)), createHash("sha256"))
    .digest("hex");

export const isInstalled = (program: Program): boolean =>
  existsSync(stampOf(program)) && readFileSync(stampOf(program), "utf8") === digestOf(program);

/** Installs a program unless it is up to date. A failure is reported, and does not end the run. */
export function install(name: string, program: Program): void {
  if (isInstalled(program)) return;
  try {
    if (process.platform !== "linux") throw new Error("Its CPU time can be read only on Linux.");
    console.error(`Installing ${name} into ${program.folder}.`);
    mkdirSync(program.folder, { recursive: true });
    program.build();
    writeFileSync(stampOf(program), digestOf(program));
  } catch (error) {
    const { code, path, message } = error as NodeJS.ErrnoException;
    console.error(`${name} is left out. ${code === "ENOENT" ? `${path} is missing.` : message}`);
  }
}
