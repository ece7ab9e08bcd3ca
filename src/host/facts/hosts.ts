// What each host does with its configuration file. The reader of configuration files and
// `tenon add` take their paths, keys and dialects from this table. A fact that is absent is one
// that the host's makers were not found to state.
import { factFrom, type Fact } from "./fact.js";

/** The hosts that Tenon knows. */
export type HostName =
  "claude-desktop" | "claude-code" | "cursor" | "vscode" | "gemini" | "codex" | "opencode" | "zed";

/** The form of an entry for a server that the host starts. */
export interface LocalEntryForm {
  /** The value of `type`, if the entry has one. */
  type?: string;
  /** Whether `command` is one list that also holds the arguments. */
  commandAsList?: boolean;
  /** The key of the environment variables. */
  env: string;
  /** Whether the entry can name a working folder in `cwd`. */
  cwd: boolean;
}

/** The form of an entry for a remote server. `url` and `headers` are the names of keys. */
export interface RemoteEntryForm {
  type?: string;
  url: string;
  headers: string;
}

/** The variables that a host replaces: `${NAME}`, that and `$NAME`, `{env:NAME}`, or none. */
export type VariableSyntax = "braces" | "shell" | "tagged" | "none";

/** What is known of one host. */
export interface HostFacts {
  title: string;
  /**
   * The user's own file is the first of these whose variable is set. `~` is the home folder, and
   * `@` is the folder in which the system keeps the settings of applications. A name that ends
   * in `.json[c]` has the `c` only if that file exists. A prefix such as `linux:` limits a place
   * to one system.
   */
  userFile?: Fact<readonly string[]>;
  /** The file within a project whose servers the host adds to the user's own. */
  projectFile?: Fact<string>;
  /** The file or folder that marks the root of a project, under which its settings are kept. */
  projectRootMarker?: Fact<string>;
  /** Matches the path of any of the host's files, written with forward slashes. */
  files: Fact<RegExp>;
  /** The key under which the servers are listed by name. */
  serversKey: Fact<string>;
  local: Fact<LocalEntryForm>;
  /** The form for each transport that the host's file can name. */
  remote: Fact<{ http?: RemoteEntryForm; sse?: RemoteEntryForm }>;
  variables?: Fact<VariableSyntax>;
  /** Whether a leading `~` in `command`, `args` and `cwd` stands for the home folder. */
  expandsTilde?: Fact<boolean>;
  /** Whether `${workspaceFolder:NAME}` stands for the workspace's folder of that name. */
  namesFolders?: Fact<boolean>;
  /** The keys of an entry that list, by their exact names, the tools to offer and to withhold. */
  toolFilter?: Fact<{ include: string; exclude: string }>;
  /** The server names that the host refuses, and that rule in words. */
  refusedNames?: Fact<{ pattern: RegExp; rule: string }>;
  /** The server names that the host takes but mishandles, and how. */
  riskyNames?: Fact<{ pattern: RegExp; rule: string }>;
}

const CODEX_CODE = "https://github.com/openai/codex/blob/main/codex-rs";
const GEMINI_DOCS = "https://github.com/google-gemini/gemini-cli/blob/main/docs";

const desktopGuide = factFrom("https://modelcontextprotocol.io/docs/develop/connect-local-servers");
const desktopConnectors = factFrom(
  "https://support.claude.com/en/articles/11503834-building-custom-connectors-via-remote-mcp-servers",
);
const claudeCode = factFrom("https://code.claude.com/docs/en/mcp");
const claudeCodeTrust = factFrom("https://code.claude.com/docs/en/permissions");
const cursor = factFrom("https://cursor.com/docs/context/mcp");
const vscode = factFrom("https://code.visualstudio.com/docs/agents/reference/mcp-configuration");
const vscodePaths = factFrom(
  "https://github.com/microsoft/vscode/blob/main/src/vs/platform/environment/node/userDataPath.ts",
);
const vscodeLaunch = factFrom(
  "https://github.com/microsoft/vscode/blob/main/src/vs/workbench/api/node/extHostMcpNode.ts",
);
const vscodeVariables = factFrom("https://code.visualstudio.com/docs/editor/variables-reference");
const geminiServers = factFrom(`${GEMINI_DOCS}/tools/mcp-server.md`);
const geminiSettings = factFrom(`${GEMINI_DOCS}/reference/configuration.md`);
const codexGuide = factFrom("https://developers.openai.com/codex/mcp");
const codexHome = factFrom(`${CODEX_CODE}/utils/home-dir/src/lib.rs`);
const codexEntries = factFrom(`${CODEX_CODE}/config/src/mcp_types.rs`);
const codexNames = factFrom(`${CODEX_CODE}/cli/src/mcp_cmd.rs`);
const opencodeServers = factFrom("https://opencode.ai/docs/mcp-servers/");
const opencodeSettings = factFrom("https://opencode.ai/docs/config/");
const zedGuide = factFrom("https://github.com/zed-industries/zed/blob/main/docs/src/ai/mcp.md");
const zedSettings = factFrom(
  "https://github.com/zed-industries/zed/blob/main/docs/src/configuring-zed.md",
);
const zedEntries = factFrom(
  "https://github.com/zed-industries/zed/blob/main/crates/settings_content/src/project.rs",
);

const PLAIN_URL = { url: "url", headers: "headers" };
const TYPED_URLS = { http: { type: "http", ...PLAIN_URL }, sse: { type: "sse", ...PLAIN_URL } };

/** The facts about each host, with their sources. */
export const HOST_FACTS: Readonly<Record<HostName, HostFacts>> = {
  "claude-desktop": {
    title: "Claude Desktop",
    // The guide covers macOS and Windows. On Linux, the place follows the system's convention.
    userFile: desktopGuide(["@/Claude/claude_desktop_config.json"]),
    files: desktopGuide(/\/claude_desktop_config\.json$/),
    serversKey: desktopGuide("mcpServers"),
    local: desktopGuide({ env: "env", cwd: false }),
    remote: desktopConnectors({}),
  },
  "claude-code": {
    title: "Claude Code",
    // The page names only the second place. The variable moves all of Claude Code's settings.
    userFile: claudeCode(["$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json"]),
    projectFile: claudeCode(".mcp.json"),
    // The page says this of a project's trust, which is kept in the same object as its servers.
    projectRootMarker: claudeCodeTrust(".git"),
    files: claudeCode(/\/\.(claude|mcp)\.json$/),
    serversKey: claudeCode("mcpServers"),
    local: claudeCode({ env: "env", cwd: false }),
    remote: claudeCode(TYPED_URLS),
    variables: claudeCode("braces"),
    refusedNames: claudeCode({ pattern: /^workspace$/, rule: "keeps that name for its own use" }),
  },
  cursor: {
    title: "Cursor",
    userFile: cursor(["~/.cursor/mcp.json"]),
    projectFile: cursor(".cursor/mcp.json"),
    files: cursor(/\/\.cursor\/mcp\.json$/),
    serversKey: cursor("mcpServers"),
    local: cursor({ type: "stdio", env: "env", cwd: false }),
    remote: cursor({ http: PLAIN_URL, sse: PLAIN_URL }),
    variables: cursor("braces"),
  },
  vscode: {
    title: "VS Code",
    userFile: vscodePaths([
      "$VSCODE_PORTABLE/user-data/User/mcp.json",
      "$VSCODE_APPDATA/Code/User/mcp.json",
      "@/Code/User/mcp.json",
    ]),
    projectFile: vscode(".vscode/mcp.json"),
    files: vscode(
      /\/(\.vscode|User|User\/profiles\/[^/]+)\/(mcp|settings)\.json$|\.code-workspace$|[/.]devcontainer\.json$/,
    ),
    serversKey: vscode("servers"),
    local: vscode({ type: "stdio", env: "env", cwd: true }),
    remote: vscode(TYPED_URLS),
    variables: vscode("braces"),
    expandsTilde: vscodeLaunch(true),
    namesFolders: vscodeVariables(true),
  },
  gemini: {
    title: "Gemini CLI",
    userFile: geminiSettings(["$GEMINI_CLI_HOME/.gemini/settings.json", "~/.gemini/settings.json"]),
    projectFile: geminiSettings(".gemini/settings.json"),
    files: geminiSettings(/\/\.gemini\/[^/]+$|\/gemini-extension\.json$/),
    serversKey: geminiServers("mcpServers"),
    local: geminiServers({ env: "env", cwd: true }),
    remote: geminiServers({ http: { url: "httpUrl", headers: "headers" }, sse: PLAIN_URL }),
    variables: geminiSettings("shell"),
    toolFilter: geminiServers({ include: "includeTools", exclude: "excludeTools" }),
    riskyNames: geminiServers({
      pattern: /_/,
      rule: "misreads a name with _ in its policy rules, which then do not apply",
    }),
  },
  codex: {
    title: "Codex",
    userFile: codexHome(["$CODEX_HOME/config.toml", "~/.codex/config.toml"]),
    projectFile: codexGuide(".codex/config.toml"),
    files: codexGuide(/\.toml$/i),
    serversKey: codexGuide("mcp_servers"),
    local: codexEntries({ env: "env", cwd: true }),
    remote: codexEntries({ http: { url: "url", headers: "http_headers" } }),
    variables: codexEntries("none"),
    toolFilter: codexEntries({ include: "enabled_tools", exclude: "disabled_tools" }),
    refusedNames: codexNames({
      pattern: /[^\w-]/,
      rule: "takes only letters, digits, - and _ in a name",
    }),
  },
  opencode: {
    title: "opencode",
    // The page does not name XDG_CONFIG_HOME, which stands for its `~/.config`.
    userFile: opencodeSettings([
      "$OPENCODE_CONFIG",
      "$XDG_CONFIG_HOME/opencode/opencode.json[c]",
      "~/.config/opencode/opencode.json[c]",
    ]),
    projectFile: opencodeSettings("opencode.json"),
    files: opencodeSettings(/\/opencode\.jsonc?$/),
    serversKey: opencodeServers("mcp"),
    local: opencodeServers({ type: "local", commandAsList: true, env: "environment", cwd: true }),
    remote: opencodeServers({
      http: { type: "remote", ...PLAIN_URL },
      sse: { type: "remote", ...PLAIN_URL },
    }),
    variables: opencodeSettings("tagged"),
  },
  zed: {
    title: "Zed",
    userFile: zedSettings([
      "win32:@/Zed/settings.json",
      "linux:@/zed/settings.json",
      "~/.config/zed/settings.json",
    ]),
    projectFile: zedSettings(".zed/settings.json"),
    files: zedGuide(/\/\.?zed\/settings\.json$/i),
    serversKey: zedGuide("context_servers"),
    local: zedEntries({ env: "env", cwd: false }),
    remote: zedEntries({ http: PLAIN_URL }),
  },
};

/** The keys of `HOST_FACTS`. */
export const HOST_NAMES = Object.keys(HOST_FACTS) as readonly HostName[];
