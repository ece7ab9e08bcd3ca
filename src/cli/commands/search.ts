import { parseArgs } from "node:util";
import { quote } from "../../util/text.js";
import { OFFICIAL_REGISTRY, registryBaseUrl, withRegistry } from "../registry/api.js";
import { entryLines, shellWord } from "../registry/display.js";
import type { RegistryEntry } from "../registry/entry.js";
import { searchRegistry } from "../registry/search.js";
import { describeWay, installWays, type InstallWay } from "../registry/ways.js";
import { printWarning } from "../status.js";
import type { Subcommand } from "../subcommand.js";
import { paint, print, printJson } from "../terminal.js";

const HELP = `Usage: tenon search WORDS... [OPTIONS]

Finds servers in an MCP registry, and shows the tenon add command for each. A server matches if
its name has one of the words, and its name, title or description has each of the others.

  --registry URL                 ask this registry instead of the official one,
                                 ${OFFICIAL_REGISTRY}
  --limit N                      show at most this many servers (default 20)
  --json                         print { servers, more, warnings }
  --timeout SECONDS              give up after this long in all (default 60)`;

const FLAGS = {
  registry: { type: "string" },
  limit: { type: "string" },
  json: { type: "boolean" },
  timeout: { type: "string" },
} as const;

function parseLimit(value = "20"): number {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 10_000) return Number(value);
  throw new Error(`--limit takes a whole number from 1 to 10000, not ${quote(value)}.`);
}

/** Returns the command that installs an entry, unless none of its ways can be used. */
function addCommandFor(entry: RegistryEntry, ways: InstallWay[], base: string): string | undefined {
  if (ways.every(({ problem }) => problem)) return undefined;
  const registry = base === OFFICIAL_REGISTRY ? "" : ` --registry ${shellWord(base)}`;
  // No quoting is safe in every shell, so an odd version is left out. The latest is the same one.
  const version = /^\w[\w.+-]*$/.test(entry.version) ? `@${entry.version}` : "";
  return `tenon add ${entry.name}${version}${registry} --to HOST`;
}

function resultJson(entry: RegistryEntry, base: string): object {
  const { name, version, title, description, repository, status, statusMessage } = entry;
  const ways = installWays(entry);
  return {
    ...{ name, version, title, description, repository, status, statusMessage },
    via: ways.map(({ item, ...way }) => way),
    add: addCommandFor(entry, ways, base),
  };
}

function printResult(entry: RegistryEntry, base: string): void {
  const ways = installWays(entry);
  const [heading = "", ...details] = entryLines(entry);
  print(paint("bold", heading));
  for (const line of details) print(line);
  for (const way of ways) print(`  Via:     ${describeWay(way)}`);
  if (ways.length === 0) print("  Via:     nothing, as its entry has no package and no remote");
  const command = addCommandFor(entry, ways, base);
  if (command) print(`  ${command}`);
  print();
}

async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const words = positionals.flatMap((text) => text.split(/\s+/)).filter(Boolean);
  if (words.length === 0) throw new Error("Give words to search for, as in: tenon search weather");
  const limit = parseLimit(values.limit);
  const base = registryBaseUrl(values.registry);
  const { entries, more, warnings, failure } = await withRegistry(values, (api) =>
    searchRegistry(api, words, limit),
  );
  if (values.json) {
    printJson({ servers: entries.map((entry) => resultJson(entry, base)), more, warnings });
  } else {
    for (const entry of entries) printResult(entry, base);
    if (entries.length === 0)
      print("No server matches. A registry searches names, so try a word that a name would have.");
    if (more) print("More servers match. Add a word, or raise --limit.");
  }
  for (const warning of warnings) printWarning(warning);
  if (failure) throw failure;
  return 0;
}

export const searchCommand: Subcommand = { help: HELP, run };
