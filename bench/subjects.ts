import { readFileSync } from "node:fs";
import { join } from "node:path";
import { directionsOf, PEERS, TENON, type Bridge, type Direction } from "./bridges/bridges.js";
import { ROOT } from "./drivers/install.js";
import { GO, PYTHON, type Program } from "./programs.js";

/** What a row needs of a subject. */
export type Feature =
  "stdio" | "http" | "handshake" | "stateless" | "sessions" | "client" | Direction;

/** A library, in one configuration, that the benchmark measures. */
export interface Subject {
  name: string;
  /** Its heading in the table. Subjects that share one share a cell. */
  column: string;
  /** Its script in bench/subjects, and further arguments. A mere bridge has none. */
  script?: string;
  args?: string[];
  /** What to start in place of a script, if it does not run on Node. */
  program?: Program;
  /** How to start it as a bridge. */
  bridge?: Bridge;
  can: Feature[];
}

const withoutPatch = (version: string): string => version.replace(/\.\d+$/, "");

function release(name: string): string {
  const { version } = JSON.parse(
    readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"),
  );
  return withoutPatch(version);
}

function official(script: string, library: string, can: Feature[]): Subject[] {
  const column = `Official ${release(library)}`;
  return [
    { name: script, column, script, can: [...can, "client"] },
    { name: `${script}-low`, column, script, args: ["low"], can },
  ];
}

const HANDSHAKE_ERA: Feature[] = ["stdio", "http", "handshake", "sessions"];
const BOTH_ERAS: Feature[] = [...HANDSHAKE_ERA, "stateless"];

const otherLanguage = (language: string, program: Program): Subject => ({
  name: language.toLowerCase(),
  column: `${language} ${withoutPatch(program.version)}`,
  program,
  can: ["stdio", "http", "handshake", "stateless"],
});

export const SUBJECTS: Subject[] = [
  {
    name: "tenon",
    column: "Tenon",
    script: "tenon",
    bridge: TENON,
    can: [...BOTH_ERAS, "client", ...directionsOf(TENON)],
  },
  {
    name: "floor",
    column: "Floor",
    script: "floor",
    can: ["stdio", "http", "handshake", "stateless"],
  },
  ...official("official-1", "@modelcontextprotocol/sdk", HANDSHAKE_ERA),
  ...official("official-2", "@modelcontextprotocol/server", BOTH_ERAS),
  { name: "tmcp", column: `tmcp ${release("tmcp")}`, script: "tmcp", can: BOTH_ERAS },
  {
    name: "mcp-lite",
    column: `mcp-lite ${release("mcp-lite")}`,
    script: "mcp-lite",
    can: ["http", "handshake", "sessions"],
  },
  otherLanguage("Go", GO),
  otherLanguage("Python", PYTHON),
  ...PEERS.map((bridge) => ({
    name: bridge.name,
    column: `${bridge.name} ${withoutPatch(bridge.version!)}`,
    bridge,
    can: directionsOf(bridge),
  })),
];

export const isPeer = (name: string): boolean => name !== "tenon" && name !== "floor";

/** Targets compare Tenon only with the peers that a Node program could use in its place. */
export const isNodePeer = (name: string): boolean =>
  isPeer(name) && !SUBJECTS.some((subject) => subject.name === name && subject.program);
