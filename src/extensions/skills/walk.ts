// Finds the skills in a folder and the files that belong to them. Only this file follows a path or
// a link. A client's URI is only ever looked up among what was found here.
import { readdir, realpath, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { quote } from "../../util/text.js";
import { SKILL_FILE } from "./protocol.js";

/** Links can make a small folder endless, so no more than this many entries are looked at. */
const MOST_ENTRIES = 100_000;

/** What tools leave in a folder. Names that begin with a dot may also be secrets, as `.env` is. */
const isLeftOut = (name: string): boolean =>
  name.startsWith(".") || ["node_modules", "__pycache__", "Thumbs.db"].includes(name);

/** A file or an empty folder within a skill. */
export interface FoundEntry {
  /** The names that lead to it from the folder that is served. */
  path: string[];
  /** Where a file really is. */
  file?: { realPath: string; size: number };
}

/** Gives all that is within the skills of a folder, in the order of the names. */
export async function walkSkills(folder: string): Promise<FoundEntry[]> {
  const root = await realpath(folder);
  const found: FoundEntry[] = [];
  let seen = 0;

  async function visit(path: string[], above: string[], isInSkill: boolean): Promise<void> {
    const directory = above.at(-1) as string;
    const names = (await readdir(directory)).filter((name) => !isLeftOut(name)).sort();
    const misspelled = names.find((name) => name.toLowerCase() === SKILL_FILE.toLowerCase());
    const isSkill = isInSkill || names.includes(SKILL_FILE);
    if (!isSkill && misspelled)
      throw new Error(`${quote([...path, misspelled].join("/"))} must be named ${SKILL_FILE}`);
    if (isSkill && names.length === 0) found.push({ path });
    if ((seen += names.length) > MOST_ENTRIES)
      throw new Error(`it has more than ${MOST_ENTRIES} files and folders`);
    for (const name of names) {
      const refuse = (problem: string): Error =>
        new Error(`${quote([...path, name].join("/"))} ${problem}`);
      const realPath = await realpath(join(directory, name)).catch(({ code }: { code: string }) => {
        throw refuse(`leads nowhere (${code})`);
      });
      const stats = await stat(realPath);
      if (!isSkill && !stats.isDirectory()) continue;
      if (!(realPath + sep).startsWith(join(root, sep)))
        throw refuse("is a link that leads out of the folder. Copy what it leads to");
      if (relative(root, realPath).split(sep).some(isLeftOut))
        throw refuse("is a link to something that is not served, such as a hidden file");
      if (above.includes(realPath)) throw refuse("is a link to a folder that it is in");
      if (stats.isDirectory()) await visit([...path, name], [...above, realPath], isSkill);
      else if (!stats.isFile()) throw refuse("is neither a file nor a folder");
      else found.push({ path: [...path, name], file: { realPath, size: stats.size } });
    }
  }

  await visit([], [root], false);
  return found;
}
