import { constants } from "node:os";
import { TranscriptFile } from "../../inspector/tap/file.js";
import { tapHttp } from "../../inspector/tap/http.js";
import { tapStdio } from "../../inspector/tap/stdio.js";
import { Recorder } from "../../transcript/recorder.js";
import { secretsIn } from "../../transcript/redaction.js";
import {
  parseCommandLine,
  parsePort,
  resolveTarget,
  UNPINNED_TARGET_HELP,
} from "../command-line.js";
import { serveUntilInterrupted } from "../interrupts.js";
import { flushOutput, output } from "../output.js";
import { printWarning } from "../status.js";
import type { Subcommand } from "../subcommand.js";

const HELP = `Usage: tenon tap --out FILE [--port N] TARGET

Sits between a host and a server, changes nothing, and records what they say.
For a command, put the tap in the host's configuration in the command's place.
For a URL, give the host the address that the tap prints.

  --out FILE    the transcript; an earlier one is kept as FILE.previous
  --port N      the port in front of a URL (default: any free one)

${UNPINNED_TARGET_HELP}`;

/** Over stdio the tap exits as the server did, unless the tap itself lost output or a recording. */
async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, { out: { type: "string" }, port: { type: "string" } });
  const { out, port, revision } = line.values;
  if (out === undefined) throw new Error("Say where to record: tenon tap --out FILE TARGET.");
  if (revision) throw new Error("A tap changes nothing, so it cannot pin a revision.");
  if (line.positionals.length > 0) throw new Error("Put -- before the server's command.");
  const { target, allows } = await resolveTarget(line);
  if (allows) {
    throw new Error(
      "That entry turns some tools off, and a tap would pass them on. Put the tap in the entry " +
        "itself, in front of the server's command or in the place of its URL.",
    );
  }
  let file: TranscriptFile | undefined;
  const record = (secrets: string[]): Recorder =>
    new Recorder({ write: (file = new TranscriptFile(out, printWarning)).write, secrets });

  if ("url" in target) {
    await serveUntilInterrupted(
      () => tapHttp(target, () => record(secretsIn(target.headers)), parsePort(port)),
      `Point the host at that address. Recording to ${out} until Ctrl+C.`,
    );
    if (file?.failure) throw file.failure;
    return 0;
  }
  if (port !== undefined) throw new Error("--port goes with a URL. A command is tapped on stdio.");
  if (target.args?.join("\0").includes(["tap", ...args].join("\0"))) {
    throw new Error(
      "That server is this very tap. End the entry with -- and the server's command.",
    );
  }
  const secrets = secretsIn({ ...process.env, ...target.env });
  const { code, signal } = await tapStdio(target, record(secrets), output);
  await flushOutput({ relayed: code === 0 });
  if (file?.failure) throw file.failure;
  if (!signal) return code ?? 1;
  process.kill(process.pid, signal);
  // Node ignores a few signals, such as SIGPIPE. For those, exit with the code a shell would
  // report.
  return 128 + constants.signals[signal as NodeJS.Signals];
}

export const tapCommand: Subcommand = { help: HELP, run };
