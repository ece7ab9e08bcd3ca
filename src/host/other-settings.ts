// The settings by which other hosts turn off servers and tools from outside their entries. They may
// stand beside the list of servers, or in the other files of the host whose list it is.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Node } from "jsonc-parser";
import { memberOf, membersOf, readJsonFile, readText, type JsonFile } from "./json-file.js";
import { namesIn } from "./restrictions.js";
import { fits } from "./wildcard.js";
import { homeOf, type Variables } from "./workspace.js";

/** Gemini CLI writes `{ "name": { "enabled": false } }` here. */
const ENABLEMENT = "mcp-server-enablement.json";
/** Gemini CLI's keys, old and new; Claude Code's; and Copilot's. */
const SERVERS_OFF = [
  "mcp.excluded",
  "excludeMCPServers",
  "disabledMcpjsonServers",
  "disabledMcpServers",
];
const SERVERS_ON = ["mcp.allowed", "allowMCPServers"];
const GEMINI_TOOLS_OFF = ["tools.exclude", "excludeTools"];

/** An object that holds settings. */
interface Source {
  json: JsonFile;
  node: Node | undefined;
  isEnablement: boolean;
}

/** What the rules of Claude Code may know a server by, besides its name. */
type Address = { command: string; args?: readonly string[] } | { url: string };

const folded = (name: string): string => name.trim().toLowerCase();

function companionsOf(file: string, workspace: string | undefined, env: Variables): string[] {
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
    const own = [join(folder, ENABLEMENT), join(gemini, ENABLEMENT), join(gemini, "settings.json")];
    return [...own, ...inProject(".gemini/settings.json")];
  }
  if (name === "settings.json") return [join(folder, ENABLEMENT)];
  if (name === ".claude.json") return claude;
  if (name === "mcp-config.json" || basename(folder) === ".github") return copilot;
  return name === ".mcp.json" ? [...claude, ...copilot] : [];
}

/** An empty file turns nothing off, and neither does one in a folder that this user cannot enter. */
async function readCompanion(path: string): Promise<JsonFile | undefined> {
  return existsSync(path) && (await readText(path))?.trim() ? readJsonFile(path) : undefined;
}

function nodeAt({ node }: Source, path: string): Node | undefined {
  return path.split(".").reduce(memberOf, node);
}

function namesAt(source: Source, path: string): string[] {
  const mistake = (problem: string, at: Node): Error =>
    new Error(`${source.json.where(at)}: ${problem}.`);
  return namesIn(nodeAt(source, path), path, mistake) ?? [];
}

function ruleKeyOf(address: Address): string {
  return "url" in address ? "serverUrl" : "serverCommand";
}

function matches(rule: Node, key: string, server: string, address: Address): boolean {
  const node = memberOf(rule, key);
  if (!node) return false;
  if (key === "serverName") return node.value === server;
  if ("url" in address) {
    const pattern = folded(String(node.value));
    // A pattern with no path stands for every path.
    const { href, origin } = new URL(address.url);
    return [address.url, href, origin].some((form) => fits(folded(form), pattern));
  }
  const words = [address.command, ...(address.args ?? [])];
  return (
    JSON.stringify(node.children?.map(({ value }) => value as unknown)) === JSON.stringify(words)
  );
}

/** What the settings around one file turn off. */
export class OtherSettings {
  private constructor(private readonly sources: readonly Source[]) {}

  /** A file that cannot be read is an error, as it may turn something off. */
  static async read(
    file: string,
    json: JsonFile,
    workspace: string | undefined,
    env: Variables,
  ): Promise<OtherSettings> {
    const own = resolve(file);
    const sources: Source[] = [];
    for (const path of new Set([own, ...companionsOf(own, workspace, env)])) {
      const found = path === own ? json : await readCompanion(path);
      if (!found) continue;
      sources.push({ json: found, node: found.root, isEnablement: basename(path) === ENABLEMENT });
      const project = workspace && memberOf(memberOf(found.root, "projects"), workspace);
      if (project) sources.push({ json: found, node: project, isEnablement: false });
    }
    return new OtherSettings(sources);
  }

  /** Whether a server is turned off by its name. */
  turnsOff(server: string): boolean {
    const isIt = (name: string): boolean => folded(name) === folded(server);
    return this.sources.some((source) => {
      if (source.isEnablement) {
        return membersOf(source.node).some(
          ([name, state]) => isIt(name) && memberOf(state, "enabled")?.value === false,
        );
      }
      return (
        nodeAt(source, "admin.mcp.enabled")?.value === false ||
        SERVERS_OFF.some((path) => namesAt(source, path).some(isIt)) ||
        SERVERS_ON.map((path) => namesAt(source, path)).some(
          (allowed) => allowed.length > 0 && !allowed.some(isIt),
        )
      );
    });
  }

  /** Whether Claude Code's `deniedMcpServers` or `allowedMcpServers` keeps a server out. */
  denies(server: string, address: Address): boolean {
    const lists = (key: string): Node[] => this.sources.flatMap((one) => nodeAt(one, key) ?? []);
    const rules = (key: string): Node[] => lists(key).flatMap(({ children }) => children ?? []);
    const has = (list: Node[], key: string): boolean =>
      list.some((rule) => matches(rule, key, server, address));
    const key = ruleKeyOf(address);
    const denied = rules("deniedMcpServers");
    if (has(denied, "serverName") || has(denied, key)) return true;
    if (lists("allowedMcpServers").length === 0) return false;
    // A name allows a server only where no rule goes by commands, or by URLs.
    const allowed = rules("allowedMcpServers");
    return !has(allowed, allowed.some((rule) => memberOf(rule, key)) ? key : "serverName");
  }

  /** The tools of a server that are turned off, under the server's own names. */
  toolsOff(server: string): string[] {
    const after = (prefix: string, rule: string): string[] =>
      rule.startsWith(prefix) ? [rule.slice(prefix.length)] : [];
    const claude = `mcp__${server.replace(/[^\w-]/g, "_")}`;
    const ofClaude = (rule: string): string[] =>
      rule === claude || fits(`${claude}__`, rule) ? ["*"] : after(`${claude}__`, rule);
    const ofGemini = (rule: string): string[] => {
      const own = [...after(`${server}__`, rule), ...after(`mcp_${server}_`, rule)];
      if (own.length > 0 || rule === "mcp_*") return own.length > 0 ? own : ["*"];
      return /^(?!mcp_|.*__)[\w.-]+$/.test(rule) ? [rule] : [];
    };
    const sources = this.sources.filter(({ isEnablement }) => !isEnablement);
    const off = sources.flatMap((source) => [
      ...namesAt(source, "permissions.deny").flatMap(ofClaude),
      ...GEMINI_TOOLS_OFF.flatMap((path) => namesAt(source, path)).flatMap(ofGemini),
    ]);
    return [...new Set(off)];
  }
}
