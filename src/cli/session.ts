// What `list`, `call`, `read` and `prompt` share: one connection, and how it ends.
import { RpcError } from "../jsonrpc/errors.js";
import { selectRevisions } from "../protocol/revisions.js";
import type { Client } from "../session/client/client.js";
import { ClientError } from "../session/client/errors.js";
import type { ClientOptions, RequestOptions } from "../session/client/options.js";
import { connect } from "../transports/connect.js";
import { Asker } from "./ask.js";
import { credentialsFor } from "./credentials.js";
import { clearProgress, note, showProgress } from "./status.js";
import { resolveTarget, TARGET_HELP, type CommandLine, type Target } from "./target.js";
import { paint, plain, printJson } from "./terminal.js";

/** The flags of every command that connects as a client. */
export const SESSION_FLAGS = {
  json: { type: "boolean" },
  timeout: { type: "string" },
  verbose: { type: "boolean" },
} as const;

/** Their part of `--help`. */
export const SESSION_HELP = `${TARGET_HELP}
  --json                         print the result as JSON
  --timeout SECONDS              give up after this long with no answer or progress (default 60)
  --verbose                      show the server's stderr and log messages

MCP_DEBUG=1 in the environment prints every message to stderr.`;

type Line = CommandLine<typeof SESSION_FLAGS>;

function optionsFor({ values }: Line): ClientOptions {
  const seconds = Number(values.timeout ?? 60);
  if (!(seconds > 0 && seconds <= 86_400))
    throw new Error("--timeout takes a number of seconds, above 0 and up to 86400.");
  const wanted = values.revision === undefined ? undefined : [values.revision];
  return {
    name: "tenon",
    revisions: selectRevisions(wanted).map(({ revision }) => revision),
    limits: { requestMs: Math.ceil(seconds * 1000) },
    onWarning: (message) => note(`warning: ${message}`),
    ...(values.verbose && {
      logLevel: "debug",
      onLog: ({ level, data }) =>
        note(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`),
    }),
  };
}

/** Runs `work` on a connection, and closes it however the work ends, Ctrl-C included. */
export async function withClient<T>(
  line: Line,
  target: Target,
  work: (client: Client, options: RequestOptions) => Promise<T>,
): Promise<T> {
  const asker = new Asker();
  const stopped = new AbortController();
  const stop = (): void => stopped.abort(new Error("Interrupted."));
  const { signal } = stopped;
  let client: Client | undefined;
  process.once("SIGINT", stop).once("SIGTERM", stop);
  try {
    const onStderr = (text: string): unknown =>
      line.values.verbose && process.stderr.write(plain(text));
    const reachable =
      "url" in target ? { ...target, auth: credentialsFor(target) } : { ...target, onStderr };
    client = await connect(reachable, {
      ...optionsFor(line),
      signal,
      capabilities: { elicitation: { form: {}, url: {} } },
      elicit: (params) => asker.ask(params, client?.serverInfo?.name ?? "The server"),
    });
    return await work(client, { signal, onProgress: showProgress });
  } finally {
    clearProgress();
    asker.close();
    await client?.close();
    process.off("SIGINT", stop).off("SIGTERM", stop);
  }
}

/** Whether the server is to blame, once it has been reached. A refused login is not its fault. */
function isServerFailure(error: unknown): error is RpcError | ClientError {
  if (error instanceof RpcError) return true;
  return error instanceof ClientError && error.status !== 401 && error.status !== 403;
}

/** Runs a command against its target. A failure of the server is printed, and is exit code 1. */
export async function runOnTarget(
  line: Line,
  work: (client: Client, options: RequestOptions) => Promise<number>,
): Promise<number> {
  return withClient(line, await resolveTarget(line), async (client, options) => {
    try {
      return await work(client, options);
    } catch (error) {
      if (!isServerFailure(error)) throw error;
      const { code, data } = error instanceof RpcError ? error : ({} as Partial<RpcError>);
      if (line.values.json) printJson({ error: { code, message: error.message, data } });
      clearProgress();
      const label = paint("red", code === undefined ? "Error:" : `Error ${code}:`, process.stderr);
      process.stderr.write(`${label} ${plain(error.message)}\n`);
      if (data !== undefined && !line.values.json) note(JSON.stringify(data));
      return 1;
    }
  });
}
