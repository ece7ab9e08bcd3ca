// The model server on stdio: stdio.js REVISION,... [FAULT]
import { createInterface } from "node:readline";
import { modelServer } from "./server.js";

const [revisions, name] = process.argv.slice(2);
const { FAULTS } = name ? await import("./faults/index.js") : {};
const fault = FAULTS?.find((one) => one.name === name) ?? {};
const server = modelServer(revisions.split(","), fault);

function write(message) {
  const raw = typeof message === "string" || message instanceof Uint8Array;
  process.stdout.write(raw ? message : `${JSON.stringify(message)}\n`);
}

const peer = server.peer(write);
const receive = (line) => server.receive(line, peer, write);
process.stdout.on("error", () => process.exit());
fault.starts?.();
if (fault.omits === "joining chunks") {
  process.stdin.on("data", (chunk) => String(chunk).trim().split("\n").forEach(receive));
} else createInterface({ input: process.stdin, crlfDelay: Infinity }).on("line", receive);
