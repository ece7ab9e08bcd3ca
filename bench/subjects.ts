import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./drive/stage.js";

/** What a row needs of a subject. */
export type Ability = "stdio" | "http" | "handshake" | "stateless" | "sessions" | "client";

export interface Subject {
  name: string;
  /** Its heading in the table. Subjects that share one share a cell. */
  column: string;
  /** Its script in bench/subjects, and further arguments. */
  script: string;
  args?: string[];
  can: Ability[];
}

function release(name: string): string {
  const { version } = JSON.parse(
    readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"),
  );
  return version.replace(/\.\d+$/, "");
}

function official(script: string, library: string, can: Ability[]): Subject[] {
  const column = `Official ${release(library)}`;
  return [
    { name: script, column, script, can: [...can, "client"] },
    { name: `${script}-low`, column, script, args: ["low"], can },
  ];
}

const OLD: Ability[] = ["stdio", "http", "handshake", "sessions"];
const BOTH: Ability[] = [...OLD, "stateless"];

export const SUBJECTS: Subject[] = [
  { name: "tenon", column: "Tenon", script: "tenon", can: [...BOTH, "client"] },
  {
    name: "floor",
    column: "Floor",
    script: "floor",
    can: ["stdio", "http", "handshake", "stateless"],
  },
  ...official("official-1", "@modelcontextprotocol/sdk", OLD),
  ...official("official-2", "@modelcontextprotocol/server", BOTH),
  { name: "tmcp", column: `tmcp ${release("tmcp")}`, script: "tmcp", can: BOTH },
  {
    name: "mcp-lite",
    column: `mcp-lite ${release("mcp-lite")}`,
    script: "mcp-lite",
    can: ["http", "handshake", "sessions"],
  },
];

export const isPeer = (name: string): boolean => name !== "tenon" && name !== "floor";
