import { serveInspector } from "../../inspector/live/server.js";
import { readHeaders, readUrl } from "../../util/http/urls.js";
import { parseCommandLine, parsePort, resolveTarget, TARGET_HELP } from "../command-line.js";
import { credentialsFor } from "../credentials.js";
import { serveUntilInterrupted } from "../interrupts.js";
import type { Subcommand } from "../subcommand.js";

const HELP = `Usage: tenon inspect [--port N] TARGET

Serves a page on which to browse a server, call it from forms, answer its questions,
check it, and watch every message explained. The address that it prints holds a
token: whoever has it can use the server as you.

  --port N    the port on 127.0.0.1 (default: any free one)

${TARGET_HELP}`;

/** The command runs until it is interrupted. */
async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, { port: { type: "string" } });
  if (line.positionals.length > 0) throw new Error("Put -- before the server's command.");
  const { port, revision } = line.values;
  const { target, allows } = await resolveTarget(line);
  if ("url" in target) {
    // These throw now if the URL or a header is invalid, since the page could not correct them.
    readUrl(target.url);
    readHeaders(target.headers);
  }
  const authorized = "url" in target ? { ...target, auth: credentialsFor(target) } : target;
  await serveUntilInterrupted(
    () => serveInspector(authorized, { port: parsePort(port), revision, allows }),
    "Open that address in a browser. Ctrl+C stops the inspector.",
  );
  return 0;
}

export const inspectCommand: Subcommand = { help: HELP, run };
