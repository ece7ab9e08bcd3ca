import { showContents } from "./content.js";
import { runOnTarget, SESSION_FLAGS, SESSION_HELP } from "./session.js";
import { clearProgress } from "./status.js";
import { parseCommandLine } from "./target.js";
import { print, printJson } from "./terminal.js";

export const help = `Usage: tenon read URI TARGET

Reads a resource. Text is printed; for bytes, use --json, which gives them in base64.

${SESSION_HELP}`;

export async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, SESSION_FLAGS);
  const [uri, ...more] = line.positionals;
  if (uri === undefined || more.length > 0)
    throw new Error("Give one URI to read. tenon list shows the resources.");
  return runOnTarget(line, async (client, options) => {
    const result = await client.readResource(uri, options);
    clearProgress();
    if (line.values.json) printJson(result);
    else for (const contents of result.contents) print(showContents(contents));
    return 0;
  });
}
