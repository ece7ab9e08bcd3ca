import { printableLine } from "../../util/text.js";
import { objectFromPairs, splitPairs } from "../arguments.js";
import { parseCommandLine } from "../command-line.js";
import { CLIENT_FLAGS, CLIENT_HELP, runOnTarget } from "../connection.js";
import { formatBlock } from "../content.js";
import { clearProgress } from "../status.js";
import type { Subcommand } from "../subcommand.js";
import { paint, print, printJson } from "../terminal.js";

const HELP = `Usage: tenon prompt NAME [KEY=VALUE...] TARGET

Has a prompt filled in, and prints its messages. A prompt's arguments are always text.

${CLIENT_HELP}`;

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, CLIENT_FLAGS);
  const [name, ...words] = line.positionals;
  if (name === undefined) throw new Error("Name the prompt. tenon list shows the prompts.");
  const pairs = splitPairs(words);
  const given = objectFromPairs(pairs);
  return runOnTarget(line, async (client, options) => {
    const result = await client.getPrompt(name, given, options);
    clearProgress();
    if (line.values.json) printJson(result);
    else {
      for (const { role, content } of result.messages)
        print(`${paint("bold", printableLine(`${role}:`))} ${formatBlock(content)}`);
    }
    return 0;
  });
}

export const promptCommand: Subcommand = { help: HELP, run };
