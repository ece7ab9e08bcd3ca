// The model server on stdio: stdio.js REVISION,... [FAULT]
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

const lineEnd = fault.omits === "line separators" ? /[\n\u2028]/ : "\n";
let held = "";
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  const lines = (held + chunk).split(lineEnd);
  held = fault.omits === "joining chunks" ? "" : lines.pop();
  lines.filter(Boolean).forEach(receive);
});
