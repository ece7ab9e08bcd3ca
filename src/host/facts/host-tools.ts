// What each host does with a server's tools. `tenon lint` takes its rules from this table and from
// that of the model APIs. `test/real-hosts/lint.suite.ts` compares the confirmed facts with the
// hosts themselves. A fact that is absent is not known.
import { factFrom, type Fact } from "./fact.js";
import type { HostName } from "./hosts.js";
import type { MODEL_API_FACTS } from "./model-apis.js";

/** What happens to a tool. `changes` means that it still works, in another form. */
export type ToolEffect = "drops-server" | "drops-tool" | "refuses-request" | "changes";

/** Something about a server or a tool that a host may not accept. */
export type ToolFlaw =
  | "stateless-only"
  | "stateless-only-over-http"
  | "later-page"
  | "tool-count"
  | "wrong-field"
  | "null-field"
  | "wrong-execution"
  | "no-root-type"
  | "wrong-root-type"
  | "root-member"
  | "root-keyword"
  | "invalid-keyword"
  | "tuple"
  | "no-items"
  | "property-name"
  | "schema-depth"
  | "recursion"
  | "output-not-object"
  | "output-root"
  | "output-invalid"
  | "output-dialect";

/** What a host does about some flaws. */
export interface HostReaction {
  flaws: readonly ToolFlaw[];
  effect: ToolEffect;
  /** What the host does, in words, if the effect does not say it. */
  how?: string;
  /** The host minds the flaw only in these keywords. */
  keywords?: readonly string[];
  /** The host looks only at the subschemas that it reaches through these keywords. */
  within?: readonly string[];
}

/** How a host makes the name under which a model sees a tool. */
export interface ToolNaming {
  /** `{}` stands for the server's name. */
  prefix: string;
  /** The host cuts the server's name to this length. */
  maxServerLength?: number;
  /** The host replaces each match by `_`. */
  replaced?: RegExp;
  maxLength?: number;
  /** The part of a longer name that the host cuts out. With `tool`, it drops the tool. */
  cuts?: "end" | "middle" | "tool";
  /** Whether the host adds a digest to names that are cut, or that would be the same. */
  addsDigest?: true;
}

/** What is known of how one host treats tools. */
export interface HostToolFacts {
  naming?: Fact<ToolNaming>;
  /** The host refuses the request unless each of the server's own names matches. */
  toolName?: Fact<RegExp>;
  /** The most tools in one request, from all servers together. */
  maxTools?: Fact<number>;
  /** The host cuts a longer description, and longer instructions. */
  maxTextLength?: Fact<number>;
  /** The host drops the server if a tool's objects and arrays nest more deeply. */
  maxJsonDepth?: Fact<number>;
  /** The host removes the descriptions from a larger input schema. */
  maxSchemaBytes?: Fact<number>;
  /** The API of the host's own models, and the flaws that the host leaves for it to find. */
  passesOn?: Fact<{ api: keyof typeof MODEL_API_FACTS; flaws: readonly ToolFlaw[] }>;
  /** The first reaction that fits a flaw applies. */
  reactions?: readonly Fact<HostReaction>[];
}

const GITHUB = "https://github.com";
const reportAt = (path: string, caveat?: string) =>
  factFrom(`${GITHUB}/${path}`, { reported: true, caveat });

const claudeCode = factFrom("https://code.claude.com/docs/en/mcp");
const vscode = factFrom(
  `${GITHUB}/microsoft/vscode/blob/main/src/vs/workbench/contrib/mcp/common/mcpServer.ts`,
);
const copilot = factFrom(
  `${GITHUB}/microsoft/vscode-copilot-chat/blob/main/src/extension/tools/common/toolSchemaNormalizer.ts`,
);
const vscodeGuide = factFrom(
  "https://code.visualstudio.com/docs/copilot/customization/mcp-servers",
);
const zed = factFrom(`${GITHUB}/zed-industries/zed/blob/main/crates/agent/src/thread.rs`);
const codex = factFrom(`${GITHUB}/openai/codex`, { confirmed: "0.177.4" });
const gemini = factFrom(`${GITHUB}/google-gemini/gemini-cli`, { confirmed: "0.72.0" });
const opencode = factFrom(`${GITHUB}/anomalyco/opencode`, { confirmed: "1.19.5" });

const NOT_PLAIN = /[^\w-]/g;
const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const CONDITIONS = ["not", "if", "then", "else"];
const COMMON = [...COMBINATORS, "properties", "items", "additionalProperties"];
const CODEX_READS = [...COMMON, "$defs", "definitions"];
const NO_ROOT_OBJECT = ["no-root-type", "wrong-root-type"] as const;
/** Gemini CLI and opencode both use version 1 of the official SDK, which parses a list as a whole. */
const FAILS_IN_SDK = [
  ...NO_ROOT_OBJECT,
  ...(["stateless-only", "stateless-only-over-http", "root-member"] as const),
  ...(["wrong-field", "null-field", "wrong-execution"] as const),
];

/** The facts about each host's treatment of tools, with their sources. */
export const HOST_TOOL_FACTS: Readonly<Record<HostName, HostToolFacts>> = {
  "claude-desktop": {
    toolName: reportAt("barryw/ImmichMCP/issues/3")(/^[\w-]{1,64}$/),
    reactions: [
      reportAt(
        "anthropics/claude-code/issues/86142",
        "only some versions are known to do so",
      )({ flaws: ["output-dialect"], effect: "drops-tool", how: "fail each call of the tool" }),
    ],
  },
  "claude-code": {
    // The page states the replacement for the tools of plugins.
    naming: claudeCode({ prefix: "mcp__{}__", replaced: NOT_PLAIN }),
    maxTextLength: claudeCode(2048),
    passesOn: reportAt("anthropics/claude-code/issues/79418")({
      api: "anthropic",
      flaws: [...NO_ROOT_OBJECT, "property-name", "invalid-keyword", "tuple"],
    }),
    reactions: [
      claudeCode({
        flaws: ["root-keyword"],
        keywords: COMBINATORS,
        effect: "changes",
        how: "merge the branches, or skip the tool if it cannot",
      }),
    ],
  },
  cursor: {
    naming: reportAt("PostHog/posthog/pull/51483")({ prefix: "{}:", maxLength: 60, cuts: "tool" }),
  },
  vscode: {
    naming: vscode({
      prefix: "mcp_{}_",
      maxServerLength: 13,
      replaced: NOT_PLAIN,
      maxLength: 64,
      cuts: "end",
    }),
    maxTools: vscodeGuide(128),
    reactions: [
      vscode({ flaws: ["invalid-keyword"], effect: "drops-tool" }),
      copilot({
        flaws: ["no-items"],
        effect: "refuses-request",
        within: [...COMMON, ...CONDITIONS, "patternProperties", "dependencies", "contains"],
      }),
      copilot({ flaws: NO_ROOT_OBJECT, effect: "changes", how: "offer it with no arguments" }),
      copilot({
        flaws: ["root-keyword"],
        keywords: [...COMBINATORS, ...CONDITIONS],
        effect: "changes",
        how: "remove the keyword, with the properties in it",
      }),
    ],
  },
  gemini: {
    naming: gemini({ prefix: "mcp_{}_", replaced: /[^\w.:-]/g, maxLength: 63, cuts: "middle" }),
    passesOn: gemini({ api: "gemini", flaws: ["tool-count", "schema-depth", "recursion"] }),
    reactions: [
      gemini({
        flaws: [...FAILS_IN_SDK, "output-not-object", "output-root"],
        effect: "drops-server",
      }),
      gemini({ flaws: ["later-page"], effect: "drops-tool", how: "read only the first page" }),
    ],
  },
  codex: {
    naming: codex({
      prefix: "mcp__{}__",
      replaced: /\W/gu,
      maxLength: 128,
      cuts: "end",
      addsDigest: true,
    }),
    maxJsonDepth: codex(124),
    maxSchemaBytes: { ...codex(5000), caveat: "it first removes keywords that it does not know" },
    passesOn: codex({ api: "openai-responses", flaws: ["wrong-root-type", "root-keyword"] }),
    reactions: [
      codex({
        flaws: ["stateless-only-over-http", "wrong-field", "output-not-object"],
        effect: "drops-server",
      }),
      codex({
        flaws: ["invalid-keyword", "tuple"],
        effect: "drops-tool",
        keywords: [...COMMON, "required", "description", "enum", "minItems", "$ref"],
        within: CODEX_READS,
      }),
      codex({
        flaws: ["no-items"],
        effect: "changes",
        how: "offer an array of strings",
        within: CODEX_READS,
      }),
      codex({ flaws: ["root-keyword"], keywords: ["not"], effect: "changes", how: "remove it" }),
    ],
  },
  opencode: {
    naming: opencode({ prefix: "{}_", replaced: NOT_PLAIN }),
    reactions: [opencode({ flaws: [...FAILS_IN_SDK, "output-invalid"], effect: "drops-server" })],
  },
  zed: { naming: zed({ prefix: "", replaced: /[^\w-]/gu, maxLength: 64, cuts: "end" }) },
};
