// Fills the docs with excerpts of recorded conversations. Run it with: npm run docs:guide
// Each generated part stands between <!-- generated: KIND ARGUMENTS... --> and <!-- end -->.
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { readTranscript } from "mcp-tenon/conformance";
import { format, resolveConfig } from "prettier";
import { mermaidLines } from "../src/inspector/explain/mermaid.js";
import { indentJson } from "../src/inspector/explain/indent.js";
import { explainTranscript } from "../src/inspector/explain/explain-transcript.js";
import { PHASE_MEANINGS } from "../src/inspector/explain/explanation.js";
import { terminalLines } from "../src/inspector/explain/terminal.js";
import { LIFECYCLE } from "../src/protocol/lifecycle.js";

export const PAGES = ["docs/guide.md", "docs/inspect.md"];

const fenced = (language, lines) => ["```" + language, ...lines, "```"].join("\n");
const table = (rows) =>
  [rows[0], rows[0].map(() => "-"), ...rows.slice(1)]
    .map((row) => `| ${row.join(" | ")} |`)
    .join("\n");
const explanationOf = (fixture) =>
  explainTranscript(readTranscript(readFileSync(`spec-fixtures/${fixture}.jsonl`, "utf8")));

/** Returns a fixture's messages that have these methods, and their answers. */
function stepsOf(fixture, methods) {
  const { steps } = explanationOf(fixture);
  const isAnswer = ({ kind }) => kind === "result" || kind === "error";
  const missing = methods.filter((method) => !steps.some(({ title }) => title === method));
  if (missing.length > 0) throw new Error(`${fixture} holds no ${missing.join(" or ")}.`);
  return steps.filter((step) =>
    methods.includes((isAnswer(step) ? steps[step.partner] : step).title),
  );
}

const KINDS = {
  diagram(fixture, ...methods) {
    const steps = stepsOf(fixture, methods).map((step) => ({ ...step, phaseChanged: false }));
    return fenced("mermaid", mermaidLines(steps));
  },

  /** The first request with a method, and its answer. */
  exchange: (fixture, method) =>
    stepsOf(fixture, [method])
      .slice(0, 2)
      .map(({ text }) => fenced("json", [indentJson(text)]))
      .join("\n\n"),

  tool(fixture, name) {
    const [, { text }] = stepsOf(fixture, ["tools/list"]);
    return fenced("json", [
      JSON.stringify(JSON.parse(text).result.tools.find((tool) => tool.name === name)),
    ]);
  },

  /** The HTTP headers of the first request with a method, and of its response. */
  heads(fixture, method) {
    const { steps } = explanationOf(fixture);
    const heads = steps
      .slice(steps.findIndex(({ title }) => title === method))
      .flatMap((step) => step.heads);
    const lines = ({ line, headers }) => [
      line.replace(/http:\/\/[^/]+/, ""),
      ...Object.entries(headers)
        .filter(([name]) => /^(accept|content-type|mcp-.*)$/.test(name))
        .map(([name, value]) => `${name}: ${value}`),
    ];
    return fenced("text", [...lines(heads[0]), "", ...lines(heads[1])]);
  },

  /** A table of one scenario under several revisions, with one message in each row. */
  beside(scenario, ...revisions) {
    const cell = ({ from, kind, title, summary }) => {
      const shown =
        /^(initialize|result|input required)$/.test(title) || kind === "request" ? summary : "";
      const text = shown.replace(/^(\d+ tools):.*/, "$1").replace(/\{.*\}/, "`$&`");
      return `${from === "client" ? "→" : "←"} \`${title}\` ${text}`;
    };
    const columns = revisions.map((revision) =>
      explanationOf(`${revision}/${scenario}`)
        .steps.filter(({ kind }) => kind !== "remark")
        .map(cell),
    );
    const rows = Math.max(...columns.map(({ length }) => length));
    return table([
      revisions,
      ...Array.from({ length: rows }, (_, at) => columns.map((column) => column[at] ?? "")),
    ]);
  },

  lifecycle() {
    const arrows = Object.entries(LIFECYCLE).flatMap(([phase, events]) =>
      Object.entries(events)
        .filter(([event]) => event !== "close")
        .map(([event, next]) => `  ${phase} --> ${next}: ${event}`),
    );
    const phases = Object.entries(PHASE_MEANINGS).map(([phase, meaning]) => [
      `\`${phase}\``,
      meaning,
    ]);
    const diagram = fenced("mermaid", ["stateDiagram-v2", "  [*] --> new", ...arrows]);
    return `${diagram}\n\n${table([["State", "Meaning"], ...phases])}`;
  },

  /** What `tenon explain` prints for some steps, and its summary. */
  narration(fixture, ...numbers) {
    const explanation = explanationOf(fixture);
    // The last headline counts rules, and would change with each new one.
    const lines = terminalLines(
      { ...explanation, headlines: explanation.headlines.slice(0, -1) },
      { paint: (_, text) => text, columns: 96 },
    );
    const parts = [...lines].join("\n").split("\n\n");
    const shown = parts.filter((part) => numbers.includes(/^ *(\d+) {2}/.exec(part)?.[1]));
    return fenced("text", [[...shown, "…", parts.at(-1)].join("\n\n")]);
  },
};

/** Returns the text of a page with each generated part made again. */
export async function regenerate(page) {
  const part = /(<!-- generated: (.*?) -->).*?<!-- end -->/gs;
  const text = readFileSync(page, "utf8").replace(part, (_, marker, words) => {
    const [kind, ...args] = words.split(" ");
    return `${marker}\n\n${KINDS[kind](...args)}\n\n<!-- end -->`;
  });
  return format(text, { ...(await resolveConfig(page)), filepath: page });
}

if (import.meta.filename === realpathSync(process.argv[1])) {
  for (const page of PAGES) writeFileSync(page, await regenerate(page));
}
