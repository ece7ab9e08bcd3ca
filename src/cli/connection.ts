// Opens and closes the one connection that `list`, `call`, `read`, `prompt` and `types` each need.
import type { Client, ClientOptions } from "../client.js";
import { connect } from "../connect.js";
import { withApps } from "../extensions/apps/protocol.js";
import type { ToolFilter } from "../host/tool-filter.js";
import { revisionsToSpeak } from "../inspector/pinned-revision.js";
import { RpcError } from "../jsonrpc/errors.js";
import { ClientError } from "../session/client/errors.js";
import type { RequestOptions } from "../session/client/options.js";
import { Redactor, secretsIn } from "../transcript/redaction.js";
import { LineReader } from "../transports/lines.js";
import { stringifyJson } from "../util/json/stringify.js";
import { printable, textOf } from "../util/text.js";
import { parseTimeoutMs, resolveTarget, TARGET_HELP, type CommandLine } from "./command-line.js";
import { credentialsFor } from "./credentials.js";
import { TerminalElicitation } from "./elicitation.js";
import { interruptible } from "./interrupts.js";
import { clearProgress, printNote, showProgress } from "./status.js";
import type { Target } from "./target.js";
import { paint, printJson } from "./terminal.js";

/** The flags of every command that connects as a client. */
export const CONNECTION_FLAGS = {
  timeout: { type: "string" },
  verbose: { type: "boolean" },
} as const;

/** The part of `--help` that describes `CONNECTION_FLAGS`. */
export const CONNECTION_HELP = `\
  --timeout SECONDS              give up after this long with no answer or progress
                                 (default 60, and an hour in all for a task)
  --verbose                      show the server's stderr and log messages

MCP_DEBUG=1 in the environment prints every message to stderr.`;

/** The flags of a command that connects as a client, and can print its result as JSON. */
export const CLIENT_FLAGS = { json: { type: "boolean" }, ...CONNECTION_FLAGS } as const;

/** The part of `--help` that describes the target and `CLIENT_FLAGS`. */
export const CLIENT_HELP = `${TARGET_HELP}
  --json                         print the result as JSON
${CONNECTION_HELP}`;

const STDERR_LINE_BYTES = 1024 * 1024;

type Line = CommandLine<typeof CLIENT_FLAGS>;

function optionsFor({ values }: Line, redactor: Redactor): ClientOptions {
  const timeoutMs = parseTimeoutMs(values.timeout, 60);
  return {
    name: "tenon",
    revisions: revisionsToSpeak(values.revision),
    limits: { requestMs: Math.ceil(timeoutMs) },
    onWarning: (message) => printNote(`warning: ${redactor.text(message)}`),
    ...(values.verbose && {
      logLevel: "debug",
      onLog: ({ level, data }) => printNote(redactor.text(`${textOf(level)}: ${textOf(data)}`)),
    }),
  };
}

/**
 * Makes a redactor, because a server's logs and errors may repeat a credential that it was given.
 */
function redactorFor(target: Target): Redactor {
  const redactor = new Redactor(secretsIn("url" in target ? target.headers : target.env));
  redactor.command("url" in target ? [target.url] : (target.args ?? []));
  return redactor;
}

/** Removes a target's credentials from a text. */
export type Redact = (text: string) => string;

/** Runs `work` on a connection, and closes it however the work ends. */
export async function withClient<T>(
  line: Line,
  target: Target,
  signal: AbortSignal,
  work: (client: Client, options: RequestOptions, redact: Redact) => Promise<T>,
): Promise<T> {
  const elicitation = new TerminalElicitation();
  const redactor = redactorFor(target);
  const show = (text: string): unknown =>
    process.stderr.write(`${printable(redactor.text(text))}\n`);
  const stderr = new LineReader(STDERR_LINE_BYTES, { line: show, oversize: show });
  let client: Client | undefined;
  try {
    const onStderr = (text: string): unknown =>
      line.values.verbose && stderr.push(Buffer.from(text));
    const reachable =
      "url" in target ? { ...target, auth: credentialsFor(target) } : { ...target, onStderr };
    const options = optionsFor(line, redactor);
    client = await connect(reachable, {
      ...options,
      signal,
      // Without Apps, a server may keep back tools and links that its author wants to see and call.
      capabilities: withApps({ elicitation: { form: {}, url: {} } }),
      elicit: (params) => elicitation.ask(params, client?.serverInfo?.name ?? "The server"),
    });
    // A task is meant to outlast the default timeout, so only an explicit --timeout applies to it.
    const timeoutMs = line.values.timeout === undefined ? undefined : options.limits?.requestMs;
    const redact: Redact = (text) => redactor.text(text);
    return await work(client, { signal, timeoutMs, onProgress: showProgress }, redact);
  } catch (error) {
    if (error instanceof ClientError || error instanceof RpcError)
      error.message = redactor.text(error.message);
    throw error;
  } finally {
    clearProgress();
    elicitation.close();
    await client?.close();
    stderr.end();
  }
}

/** Whether an error after connecting is the server's fault. A refused login is not. */
function isServerFailure(error: unknown): error is RpcError | ClientError {
  if (error instanceof RpcError) return true;
  return error instanceof ClientError && error.status !== 401 && error.status !== 403;
}

/** Runs a command against its target. If the server fails, this prints why and returns 1. */
export async function runOnTarget(
  line: Line,
  work: (
    client: Client,
    options: RequestOptions,
    allows: ToolFilter | undefined,
    redact: Redact,
  ) => Promise<number>,
): Promise<number> {
  const { target, allows } = await resolveTarget(line);
  const attempt = async (
    client: Client,
    options: RequestOptions,
    redact: Redact,
  ): Promise<number> => {
    try {
      return await work(client, options, allows, redact);
    } catch (error) {
      if (!isServerFailure(error)) throw error;
      const { code, data } = error instanceof RpcError ? error : ({} as Partial<RpcError>);
      const message = redact(error.message);
      if (line.values.json) printJson({ error: { code, message, data } });
      clearProgress();
      const label = paint("red", code === undefined ? "Error:" : `Error ${code}:`, process.stderr);
      process.stderr.write(`${label} ${printable(message)}\n`);
      if (data !== undefined && !line.values.json) printNote(stringifyJson(data));
      return 1;
    }
  };
  return interruptible((signal) => withClient(line, target, signal, attempt));
}
