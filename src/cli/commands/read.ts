import { parseCommandLine } from "../command-line.js";
import { CLIENT_FLAGS, CLIENT_HELP, runOnTarget } from "../connection.js";
import { formatContents } from "../content.js";
import { clearProgress } from "../status.js";
import type { Subcommand } from "../subcommand.js";
import { print, printJson } from "../terminal.js";

const HELP = `Usage: tenon read URI TARGET

Reads a resource. Text is printed; for bytes, use --json, which gives them in base64.

${CLIENT_HELP}`;

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, CLIENT_FLAGS);
  const [uri, ...more] = line.positionals;
  if (uri === undefined || more.length > 0)
    throw new Error("Give one URI to read. tenon list shows the resources.");
  return runOnTarget(line, async (client, options) => {
    const result = await client.readResource(uri, options);
    clearProgress();
    if (line.values.json) printJson(result);
    else for (const contents of result.contents) print(formatContents(contents));
    return 0;
  });
}

export const readCommand: Subcommand = { help: HELP, run };
