// Splits a transcript into its connections, and joins their explanations again. A server that was
// restarted may have changed, so nothing that one connection shows is taken to hold for another.
import { clip } from "../../transcript/json.js";
import { group } from "../../util/group.js";
import type { Headline, Step } from "./explanation.js";
import { formatCount } from "./format.js";
import type { ExplainSource } from "./source.js";

/** The explanation of some of a transcript's connections. Its indexes count only its own steps. */
export interface ExplainedPart {
  source: ExplainSource;
  steps: Step[];
  /** For each step, the number of its entry in `source`. */
  entryOf: number[];
  headlines: Headline[];
  /** The index of the first step at which something went wrong, or -1. */
  firstProblem: number;
  transport?: string;
  /** For each step, its index among the steps of all parts, once they have been merged. */
  merged?: number[];
}

const LINKS = ["partner", "task", "retryOf", "retriedIn"] as const;

/** Returns a transcript for each connection, in the order in which they began. */
export function splitByConnection(source: ExplainSource): ExplainSource[] {
  const { entries, lines } = source;
  const numbersOf = group(entries.keys(), (number) => entries[number]!.connection);
  if (numbersOf.size === 1) return [source];
  return [...numbersOf.values()].map((numbers) => ({
    ...source,
    numbers,
    endTime: entries.at(-1)?.time,
    entries: numbers.map((number) => entries[number]!),
    lines: lines && numbers.map((number) => lines[number]!),
  }));
}

/** Puts the steps of all parts in the transcript's order, and renumbers all that points at them. */
export function mergeSteps(parts: ExplainedPart[]): Step[] {
  if (parts.length === 1) return parts[0]!.steps;
  const placed = parts.flatMap((part) =>
    part.steps.map((step, at) => ({ part, step, entry: part.source.numbers![part.entryOf[at]!]! })),
  );
  placed.sort((a, b) => a.entry - b.entry);
  placed.forEach(({ part }, index) => (part.merged ??= []).push(index));
  for (const { steps, headlines, merged = [] } of parts) {
    for (const step of steps)
      for (const link of LINKS) if (step[link] !== undefined) step[link] = merged[step[link]];
    for (const headline of headlines)
      if (headline.step !== undefined) headline.step = merged[headline.step];
  }
  return placed.map(({ step }) => step);
}

/** Returns the headlines of the last of a server's connections, and one about the earlier ones. */
function latestHeadlines(parts: ExplainedPart[]): Headline[] {
  const headlines = parts.at(-1)?.headlines ?? [];
  const isBad = ({ tone }: Headline): boolean => tone === "bad";
  const troubled = parts
    .slice(0, -1)
    .filter((part) => part.firstProblem !== -1 || part.headlines.some(isBad));
  const last = troubled.at(-1);
  if (!last) return headlines;
  const step = last.headlines.find(isBad)?.step ?? last.merged?.[last.firstProblem];
  const text = `${formatCount(troubled.length, "earlier connection")} had problems.`;
  return [...headlines, { tone: "plain", text, step }];
}

/** Sorts the parts by the name that a log gives to their server. */
export function partsByServer(parts: ExplainedPart[]): Map<string | undefined, ExplainedPart[]> {
  return group(
    parts,
    ({
      source: {
        entries: [first],
      },
    }) =>
      first?.kind === "open" && first.server !== undefined ? clip(first.server, 60) : undefined,
  );
}

/** Returns the headlines of each server in turn. They begin with its name, if it has one. */
export function serverHeadlines(byServer: Map<string | undefined, ExplainedPart[]>): Headline[] {
  return [...byServer].flatMap(([server, parts]) => {
    const name = server ?? (byServer.size > 1 ? "Unnamed server" : undefined);
    return latestHeadlines(parts).map((one) =>
      name ? { ...one, text: `${name}: ${one.text}` } : one,
    );
  });
}
