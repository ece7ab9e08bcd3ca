import { transportFor } from "../connect.js";
import { loadTranscript, portNumber } from "../inspector/command-line.js";
import { counted } from "../inspector/explain/story.js";
import { ignoring, type Ignores } from "../inspector/replay/difference.js";
import { replay } from "../inspector/replay/drive.js";
import { mismatchLines, withoutRepeats, type Mismatch } from "../inspector/replay/mismatch.js";
import { serveOnHttp, serveOnStdio } from "../inspector/replay/serve.js";
import { validateTool } from "../inspector/tool-filter.js";
import { asText } from "../transcript/json.js";
import { pairTranscript } from "../transcript/pair-transcript.js";
import type { ReadTranscript } from "../transcript/reader.js";
import { credentialsFor } from "./credentials.js";
import { serveUntilInterrupted } from "./interrupts.js";
import { flushOutput, output } from "./output.js";
import { parseCommandLine, resolveTarget, TARGET_HELP } from "./target.js";
import { paint, print } from "./terminal.js";

export const help = `Usage: tenon replay FILE [--ignore FIELD]... [--timeout SECONDS] TARGET
       tenon replay FILE [--ignore FIELD]... --serve [--port N]

Sends the client's side of a transcript to a server, and shows where the answers
differ. The calls are real: a recorded refund is made again. Ids, session ids,
cursors, task ids and sealed state may differ. Exits with 1 if anything else does.

  --ignore FIELD       a field (serverInfo), the end of a path (content.*.text),
                       or a method (notifications/message) that may differ too
  --timeout SECONDS    how much slower than recorded an answer may be (default 10)
  --serve              play the server's side instead, on stdio
  --port N             with --serve: over HTTP on 127.0.0.1 (0: any free port)

${TARGET_HELP.replace(/\s+--revision.*$/, "")}`;

async function serve(transcript: ReadTranscript, ignores: Ignores, port?: number): Promise<number> {
  let code = 0;
  const onMismatch = (mismatch: Mismatch): void => {
    code = 1;
    const lines = mismatchLines(mismatch, transcript.lines, (style, text) =>
      paint(style, text, process.stderr),
    );
    process.stderr.write(`${lines.join("\n")}\n`);
  };
  if (port === undefined) {
    await serveOnStdio(transcript, output, { ignores, onMismatch });
    await flushOutput({ relayed: true });
  } else {
    await serveUntilInterrupted(
      () => serveOnHttp(transcript, port, { ignores, onMismatch }),
      "Point the host at that address. Ctrl+C stops the replay.",
    );
  }
  return code;
}

export async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, {
    ignore: { type: "string", multiple: true },
    timeout: { type: "string" },
    serve: { type: "boolean" },
    port: { type: "string" },
  });
  const { values } = line;
  if (values.revision) throw new Error("A replay speaks the revision that was recorded.");
  if (values.port && !values.serve) throw new Error("--port goes with --serve.");
  if (values.serve && (line.command.length > 0 || values.url || values.config)) {
    throw new Error("--serve stands in for the server, so it takes no target.");
  }
  const ignores = ignoring(values.ignore ?? []);
  const timeoutMs = Number(values.timeout ?? 10) * 1000;
  if (!(timeoutMs > 0 && timeoutMs <= 86_400_000)) {
    throw new Error("--timeout takes a number of seconds, above 0 and up to 86400.");
  }
  const transcript = await loadTranscript(line.positionals);
  if (values.serve) return serve(transcript, ignores, portNumber(values.port));

  const { target: named, allows } = await resolveTarget(line);
  const recorded = allows
    ? pairTranscript(transcript).sessions.flatMap(({ messages }) => messages)
    : [];
  for (const { kind, method, params } of recorded)
    if (kind === "request" && method === "tools/call") validateTool(asText(params.name), allows);
  const target = "url" in named ? { ...named, auth: credentialsFor(named) } : named;
  const { compared, same, mismatches } = await replay(transcript, () => transportFor(target), {
    ignores,
    timeoutMs,
  });
  for (const mismatch of withoutRepeats(mismatches)) {
    print(`${mismatchLines(mismatch, transcript.lines, paint).join("\n")}\n`);
  }
  const summary = `${same.toLocaleString("en")} of the server's ${counted(compared, "message")} came as recorded.`;
  if (mismatches.length === 0) print(`${paint("green", "✓")} ${summary}`);
  else if (mismatches.every(({ differences }) => differences.length === 0)) print(summary);
  else print(`${summary} --ignore FIELD allows for one that may change.`);
  return mismatches.length === 0 ? 0 : 1;
}
