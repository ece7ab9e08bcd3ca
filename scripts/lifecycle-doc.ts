// Draws the lifecycle table into docs/architecture.md.
import { readFileSync, writeFileSync } from "node:fs";
import { LIFECYCLE } from "../src/protocol/lifecycle.js";

export function lifecycleDiagram(): string {
  const arrows = Object.entries(LIFECYCLE).flatMap(([phase, events]) =>
    Object.entries(events)
      .filter(([event]) => event !== "close")
      .map(([event, next]) => `  ${phase} --> ${next}: ${event}`),
  );
  return ["```mermaid", "stateDiagram-v2", "  [*] --> new", ...arrows, "```"].join("\n");
}

if (process.argv[1] === import.meta.filename) {
  const page = "docs/architecture.md";
  writeFileSync(page, readFileSync(page, "utf8").replace(/```mermaid[^]*?```/, lifecycleDiagram()));
}
