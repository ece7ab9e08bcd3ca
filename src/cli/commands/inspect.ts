import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { InspectedServer } from "../../inspector/live/inspected-server.js";
import { serveInspector, type UnusableServer } from "../../inspector/live/server.js";
import { readHeaders, readUrl } from "../../util/http/urls.js";
import { messageOf } from "../../util/text.js";
import {
  parseCommandLine,
  parsePort,
  resolveTarget,
  TARGET_HELP,
  type CommandLine,
} from "../command-line.js";
import { serveUntilInterrupted } from "../interrupts.js";
import { requestCommand } from "../request-command.js";
import type { Subcommand } from "../subcommand.js";
import type { ResolvedTarget } from "../target.js";

const HELP = `Usage: tenon inspect [--watch] [--port N] TARGET

Serves a page on which to browse a server, call it from forms, answer its questions,
use the views of its MCP Apps, check it, and watch every message explained. The
address that it prints holds a token: whoever has it can use the server as you.
With --config and no --server, the page can switch between the servers in the file.

  --watch             restart the server when a source file of its project changes
  --watch-path PATH   watch this file, or the source files in this folder, instead; repeatable
  --port N            the port on 127.0.0.1 (default: any free one)

${TARGET_HELP}`;

const FLAGS = {
  port: { type: "string" },
  watch: { type: "boolean" },
  "watch-path": { type: "string", multiple: true },
} as const;
type Line = CommandLine<typeof FLAGS>;

/** Returns the words with which another command would name the same server. */
function targetWords({ values, command }: Line, server?: string, revision?: string): string[] {
  const { url, header, env, config, workspace } = values;
  const flags = Object.entries({ revision, url, header, env, config, server, workspace });
  return [
    ...flags.flatMap(([name, given]) => [given ?? []].flat().flatMap((one) => [`--${name}`, one])),
    ...(command.length > 0 ? ["--", ...command] : []),
  ];
}

function inspected(line: Line, { target, allows }: ResolvedTarget, name?: string): InspectedServer {
  const { watch, "watch-path": paths = [], config } = line.values;
  const savedAt = (): unknown => config && statSync(config, { throwIfNoEntry: false })?.mtimeMs;
  const readAt = savedAt();
  if ("url" in target) {
    // These throw now if the URL or a header is invalid, since the page could not correct them.
    readUrl(target.url);
    readHeaders(target.headers);
  }
  return {
    name,
    target,
    allows,
    watch: watch || paths.length > 0 ? { paths: paths.map((path) => resolve(path)) } : undefined,
    whyOutdated: () =>
      savedAt() === readAt
        ? undefined
        : `${config} has changed. To use it, start tenon inspect again.`,
    commandFor: (request, schema, revision) =>
      requestCommand(request, schema, targetWords(line, name, revision)),
  };
}

/** Returns the one server that the line names, or else every server of its configuration. */
async function serversOf(line: Line): Promise<(InspectedServer | UnusableServer)[]> {
  const { config, server, url, header, env, workspace } = line.values;
  if (config === undefined || (server ?? url ?? header ?? env ?? line.command[0]) !== undefined)
    return [inspected(line, await resolveTarget(line), server)];
  const { targetsFromConfig } = await import("../config.js");
  const targets = Object.entries(await targetsFromConfig(config, workspace));
  const servers = targets.map(([name, target]) => {
    try {
      if (target instanceof Error) throw target;
      return inspected(line, target, name);
    } catch (error) {
      return { name, error: messageOf(error) };
    }
  });
  const errors = servers.flatMap((one) => ("error" in one ? one.error : []));
  if (errors.length < servers.length) return servers;
  throw new Error(errors.join("\n") || `${config} has no server that is enabled.`);
}

/** The command runs until it is interrupted. */
async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, FLAGS);
  if (line.positionals.length > 0) throw new Error("Put -- before the server's command.");
  const { port, revision, "watch-path": paths = [] } = line.values;
  const missing = paths.find((path) => !existsSync(path));
  if (missing !== undefined) throw new Error(`--watch-path: there is no ${missing}.`);
  const servers = await serversOf(line);
  const usable = servers.flatMap((one) => ("error" in one ? [] : one));
  if (usable.every(({ watch, target }) => watch && "url" in target))
    throw new Error(
      "--watch restarts a command, and this server has a URL. Restart it yourself: the inspector reconnects when it is back.",
    );
  await serveUntilInterrupted(
    () => serveInspector(servers, { port: parsePort(port), revision }),
    "Open that address in a browser. Ctrl+C stops the inspector.",
  );
  return 0;
}

export const inspectCommand: Subcommand = { help: HELP, run };
