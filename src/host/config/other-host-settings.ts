// Reads the settings with which other hosts disable servers and tools from outside their entries.
// These settings are either in the same file as the servers, or in that host's other files.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Node } from "jsonc-parser";
import { matchesWildcard } from "../../util/wildcard.js";
import { userFileOf, type ConfigFile } from "./config-file.js";
import { memberOf, membersOf, parseJsonFile, readUtf8File, type JsonFile } from "./json-file.js";
import { projectAt } from "./projects.js";
import { readNameList } from "./restrictions.js";
import { toolsOffInAmp, toolsOffInOpencode } from "./tool-rules.js";
import { homeOf, type EnvVariables } from "./workspace.js";

/** Gemini CLI writes `{ "name": { "enabled": false } }` here. */
const GEMINI_ENABLEMENT_FILE = "mcp-server-enablement.json";
/** The first two keys are Gemini CLI's, new and old. The others are Claude Code's and Copilot's. */
const DISABLED_SERVERS_KEYS = [
  "mcp.excluded",
  "excludeMCPServers",
  "disabledMcpjsonServers",
  "disabledMcpServers",
];
const ALLOWED_SERVERS_KEYS = ["mcp.allowed", "allowMCPServers"];
const AMP_RULE_KEYS = ["amp.mcpPermissions", "amp.tools.enable"];
const GEMINI_EXCLUDED_TOOLS_KEYS = ["tools.exclude", "excludeTools"];

/** An object that holds settings. */
interface SettingsSource {
  json: JsonFile;
  node: Node | undefined;
  isEnablement: boolean;
}

/** The command or URL by which a rule of Claude Code may identify a server, besides its name. */
type ServerAddress = { command: string; args?: readonly string[] } | { url: string };

const normalizeName = (name: string): string => name.trim().toLowerCase();

/** Returns the settings files of the host that a configuration file belongs to. */
function relatedSettingsFiles(
  file: string,
  workspace: string | undefined,
  env: EnvVariables,
): string[] {
  const [folder, name, home] = [dirname(file), basename(file), homeOf(env)];
  const inProject = (...paths: string[]): string[] =>
    workspace ? paths.map((path) => join(workspace, path)) : [];
  const gemini = join(env.GEMINI_CLI_HOME || home, ".gemini");
  const claude = [
    ...inProject(".claude/settings.json", ".claude/settings.local.json"),
    join(env.CLAUDE_CONFIG_DIR || join(home, ".claude"), "settings.json"),
    join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
  ];
  const copilotFolder =
    name === "mcp-config.json" ? folder : env.COPILOT_HOME || join(home, ".copilot");
  const copilot = [
    ...inProject(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    join(copilotFolder, "settings.json"),
  ];
  if (basename(folder) === ".gemini") {
    const own = [
      join(folder, GEMINI_ENABLEMENT_FILE),
      join(gemini, GEMINI_ENABLEMENT_FILE),
      join(gemini, "settings.json"),
    ];
    return [...own, ...inProject(".gemini/settings.json")];
  }
  if (name === "settings.json") return [join(folder, GEMINI_ENABLEMENT_FILE)];
  if (name === ".claude.json") return claude;
  if (name === "mcp-config.json" || basename(folder) === ".github") return copilot;
  return name === ".mcp.json" ? [...claude, ...copilot] : [];
}

/** Reads a settings file. One that is missing, empty or in a closed folder disables nothing. */
async function readSettingsFile(path: string): Promise<JsonFile | undefined> {
  return existsSync(path) ? parseJsonFile((await readUtf8File(path)) ?? "", path) : undefined;
}

function nodeAt({ node }: SettingsSource, path: string): Node | undefined {
  return memberOf(node, path) ?? path.split(".").reduce(memberOf, node);
}

function namesAt(source: SettingsSource, path: string): string[] {
  const errorAt = (problem: string, at: Node): Error =>
    new Error(`${source.json.locationOf(at)}: ${problem}.`);
  return readNameList(nodeAt(source, path), path, errorAt) ?? [];
}

function ruleKeyOf(address: ServerAddress): string {
  return "url" in address ? "serverUrl" : "serverCommand";
}

function matchesRule(rule: Node, key: string, server: string, address: ServerAddress): boolean {
  const node = memberOf(rule, key);
  if (!node) return false;
  if (key === "serverName") return node.value === server;
  if ("url" in address) {
    const pattern = normalizeName(String(node.value));
    // A pattern with no path stands for every path.
    const { href, origin } = new URL(address.url);
    return [address.url, href, origin].some((form) =>
      matchesWildcard(normalizeName(form), pattern),
    );
  }
  const words = [address.command, ...(address.args ?? [])];
  return (
    JSON.stringify(node.children?.map(({ value }) => value as unknown)) === JSON.stringify(words)
  );
}

/** The servers and tools that other hosts' settings disable for one configuration file. */
export class OtherHostSettings {
  private constructor(
    private readonly sources: readonly SettingsSource[],
    private readonly isOpencode: boolean,
  ) {}

  /** Reads the settings. An unreadable file is an error, because it may disable something. */
  static async read(
    file: string,
    { document, dialect }: ConfigFile,
    workspace: string | undefined,
    env: EnvVariables,
  ): Promise<OtherHostSettings> {
    const own = resolve(file);
    const sources: SettingsSource[] = [];
    const isOpencode = dialect === "opencode";
    const paths = isOpencode
      ? [userFileOf("opencode", env)!, own]
      : [own, ...relatedSettingsFiles(own, workspace, env)];
    for (const path of new Set(paths)) {
      const found = path === own ? document : await readSettingsFile(path);
      if (!found) continue;
      sources.push({
        json: found,
        node: found.root,
        isEnablement: basename(path) === GEMINI_ENABLEMENT_FILE,
      });
      const project = workspace && projectAt(found.root, workspace);
      if (project) sources.push({ json: found, node: project, isEnablement: false });
    }
    return new OtherHostSettings(sources, isOpencode);
  }

  /** Whether the settings disable a server by its name. */
  disables(server: string): boolean {
    const isThisServer = (name: string): boolean => normalizeName(name) === normalizeName(server);
    return this.sources.some((source) => {
      if (source.isEnablement) {
        return membersOf(source.node).some(
          ([name, state]) => isThisServer(name) && memberOf(state, "enabled")?.value === false,
        );
      }
      return (
        nodeAt(source, "admin.mcp.enabled")?.value === false ||
        DISABLED_SERVERS_KEYS.some((path) => namesAt(source, path).some(isThisServer)) ||
        ALLOWED_SERVERS_KEYS.map((path) => namesAt(source, path)).some(
          (allowed) => allowed.length > 0 && !allowed.some(isThisServer),
        )
      );
    });
  }

  /** Returns a rule that may keep any server out, and that this host cannot follow. */
  unsupportedRule(): string | undefined {
    const restricts = (rule: Node): boolean => memberOf(rule, "action")?.value !== "allow";
    return AMP_RULE_KEYS.find((key) =>
      this.sources.some((source) => nodeAt(source, key)?.children?.some(restricts)),
    );
  }

  /** Whether Claude Code's `deniedMcpServers` or `allowedMcpServers` keeps a server out. */
  denies(server: string, address: ServerAddress): boolean {
    const lists = (key: string): Node[] => this.sources.flatMap((one) => nodeAt(one, key) ?? []);
    const rules = (key: string): Node[] => lists(key).flatMap(({ children }) => children ?? []);
    const has = (list: Node[], key: string): boolean =>
      list.some((rule) => matchesRule(rule, key, server, address));
    const key = ruleKeyOf(address);
    const denied = rules("deniedMcpServers");
    if (has(denied, "serverName") || has(denied, key)) return true;
    if (lists("allowedMcpServers").length === 0) return false;
    // A rule by name counts only if the list has no rule by command (for a remote server, by URL).
    const allowed = rules("allowedMcpServers");
    return !has(allowed, allowed.some((rule) => memberOf(rule, key)) ? key : "serverName");
  }

  /** Returns a server's disabled tools, under the server's own names for them. */
  disabledTools(server: string): string[] {
    if (this.isOpencode)
      return [
        ...new Set(
          toolsOffInOpencode(
            this.sources.map(({ node }) => node),
            server,
          ),
        ),
      ];
    const withoutPrefix = (prefix: string, rule: string): string[] =>
      rule.startsWith(prefix) ? [rule.slice(prefix.length)] : [];
    const claude = `mcp__${server.replace(/[^\w-]/g, "_")}`;
    const fromClaudeRule = (rule: string): string[] =>
      rule === claude || matchesWildcard(`${claude}__`, rule)
        ? ["*"]
        : withoutPrefix(`${claude}__`, rule);
    const fromGeminiRule = (rule: string): string[] => {
      const own = [...withoutPrefix(`${server}__`, rule), ...withoutPrefix(`mcp_${server}_`, rule)];
      if (own.length > 0 || rule === "mcp_*") return own.length > 0 ? own : ["*"];
      return /^(?!mcp_|.*__)[\w.-]+$/.test(rule) ? [rule] : [];
    };
    const sources = this.sources.filter(({ isEnablement }) => !isEnablement);
    const disabled = sources.flatMap((source) => [
      ...toolsOffInAmp(namesAt(source, "amp.tools.disable"), server),
      ...namesAt(source, "permissions.deny").flatMap(fromClaudeRule),
      ...GEMINI_EXCLUDED_TOOLS_KEYS.flatMap((path) => namesAt(source, path)).flatMap(
        fromGeminiRule,
      ),
    ]);
    return [...new Set(disabled)];
  }
}
