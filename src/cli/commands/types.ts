import { parseCommandLine, TARGET_HELP } from "../command-line.js";
import { CONNECTION_FLAGS, CONNECTION_HELP, runOnTarget } from "../connection.js";
import { fetchTools } from "../fetch-listing.js";
import { printNote } from "../status.js";
import type { Subcommand } from "../subcommand.js";
import { print } from "../terminal.js";
import { toolsModule } from "../typescript/tools-module.js";

const HELP = `Usage: tenon types TARGET > tools.ts

Prints a TypeScript module with the types of a server's tools.
With connect<Tools>(...), it types callTool's names, arguments and structuredContent.

${TARGET_HELP}
${CONNECTION_HELP}`;

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, CONNECTION_FLAGS);
  if (line.positionals.length > 0)
    throw new Error("A server's command goes after two dashes: tenon types -- node server.js");
  return runOnTarget(line, async (client, options, allows) => {
    const tools = await fetchTools(client, options, allows);
    print(toolsModule(tools, client.revision, (message) => printNote(`warning: ${message}`)));
    return 0;
  });
}

export const typesCommand: Subcommand = { help: HELP, run };
