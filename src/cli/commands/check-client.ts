import { checkClient } from "../../conformance/check-client.js";
import { quote } from "../../util/text.js";
import { parseCommandLine, resolveTarget } from "../command-line.js";
import { checkAndReport, REPORT_FLAGS, REPORT_HELP } from "../report/check-and-report.js";
import type { Subcommand } from "../subcommand.js";

const HELP = `Usage: tenon check-client [OPTIONS] -- COMMAND ARGS...

Plays a legal but awkward server, and judges the client that COMMAND starts. The
command is run once for each scene, with the server's URL appended. It should:

  1. connect
  2. list the tools, following every page
  3. call each tool in turn, with the defaults of its schema as arguments
  4. close the connection and exit, with 0 if all went well

Exits with 1 if a MUST is broken.

  --transport stdio     append a server's command and its arguments, not a URL
  --env NAME[=VALUE]    pass the client a variable; repeatable
  --revision DATE       speak only this protocol revision
${REPORT_HELP}`;

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, {
    ...REPORT_FLAGS,
    transport: { type: "string", default: "http" },
  });
  const { transport } = line.values;
  if (transport !== "http" && transport !== "stdio") {
    throw new Error(`--transport takes http or stdio, not ${quote(transport)}.`);
  }
  const client =
    line.command.length > 0 && line.positionals.length === 0 && (await resolveTarget(line)).target;
  if (!client || "url" in client)
    throw new Error("End the command with -- COMMAND ARGS..., which starts the client.");
  return checkAndReport("check-client", args, line.values, (options) =>
    checkClient(client, { ...options, transport }),
  );
}

export const checkClientCommand: Subcommand = { help: HELP, run };
