import { printableLine } from "../util/text.js";
import { splitPairs, withoutRepeats } from "./arguments.js";
import { showBlock } from "./content.js";
import { runOnTarget, SESSION_FLAGS, SESSION_HELP } from "./session.js";
import { clearProgress } from "./status.js";
import { parseCommandLine } from "./target.js";
import { paint, print, printJson } from "./terminal.js";

export const help = `Usage: tenon prompt NAME [KEY=VALUE...] TARGET

Has a prompt filled in, and prints its messages. A prompt's arguments are always text.

${SESSION_HELP}`;

export async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, SESSION_FLAGS);
  const [name, ...words] = line.positionals;
  if (name === undefined) throw new Error("Name the prompt. tenon list shows the prompts.");
  const pairs = splitPairs(words);
  const given = withoutRepeats(pairs);
  return runOnTarget(line, async (client, options) => {
    const result = await client.getPrompt(name, given, options);
    clearProgress();
    if (line.values.json) printJson(result);
    else {
      for (const { role, content } of result.messages)
        print(`${paint("bold", printableLine(`${role}:`))} ${showBlock(content)}`);
    }
    return 0;
  });
}
