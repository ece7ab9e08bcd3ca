// The list of servers that desktop hosts and editors keep.
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import type { Node } from "jsonc-parser";
import { messageOf, quote } from "../protocol/text.js";
import { readHeaders, readUrl } from "../transports/http/client/target.js";
import type { Command } from "../transports/stdio/launch.js";
import {
  memberOf,
  membersOf,
  readJsonFile,
  readText,
  serverSections,
  type JsonFile,
} from "./json-file.js";
import type { ToolChoice } from "./options.js";
import { expand, workspaceOf } from "./variables.js";

type Remote = { url: string; headers: Record<string, string> };

/** One entry of a configuration: how to reach the server, or why it is not to be reached. */
export type ConfiguredServer = ((Command | Remote) & ToolChoice) | Error | "disabled";

/** The spellings of `type`, without case and punctuation, and whether each is reached by a URL. */
const IS_REMOTE = new Map([
  ["stdio", false],
  ["local", false],
  ["http", true],
  ["streamablehttp", true],
  ["httpstream", true],
  ["sse", true],
  ["remote", true],
]);
const URL_KEYS = ["url", "serverUrl", "httpUrl"];
const UNESCAPED = "holds a control character. Double each backslash";

/** Reads one server's entry. No error repeats a value, as any may be a secret. */
class Entry {
  constructor(
    private readonly file: string,
    private readonly json: JsonFile,
    private readonly env: NodeJS.ProcessEnv,
    private readonly name: string,
    private readonly node: Node,
  ) {}

  async read(): Promise<ConfiguredServer> {
    if (this.node.type !== "object") throw this.mistake("its entry must be an object");
    if (this.#flag("disabled") === true || this.#flag("enabled") === false) return "disabled";
    if (this.#leftOut()) return "disabled";
    const command = this.#member("command");
    const urlKey = URL_KEYS.find((key) => this.#member(key));
    const remote = this.#declaredRemote();
    if (command && urlKey && remote === undefined) {
      throw this.mistake(`it has both "command" and "${urlKey}". Remove one, or set "type"`);
    }
    if (command && remote !== true) return { ...(await this.#command(command)), ...this.#tools() };
    if (urlKey && remote !== false) return { ...this.#remote(urlKey), ...this.#tools() };
    if (remote === undefined) throw this.mistake('it needs a "command" or a "url"');
    throw this.mistake(`its "type" needs a "${remote ? "url" : "command"}"`);
  }

  mistake(problem: string, at = this.node): Error {
    const sentence = problem.endsWith(".") ? problem : `${problem}.`;
    return new Error(`${this.json.where(at)}: server ${quote(this.name)}: ${sentence}`);
  }

  #member(key: string): Node | undefined {
    const node = memberOf(this.node, key);
    return node?.value === "" ? undefined : node;
  }

  #flag(key: string): boolean | undefined {
    const node = this.#member(key);
    if (!node) return undefined;
    const word = String(node.value).toLowerCase();
    if (word === "true" || word === "false") return word === "true";
    throw this.mistake(`"${key}" must be true or false`, node);
  }

  #names(key: string, node = this.#member(key)): string[] | undefined {
    if (!node) return undefined;
    const items = node.children ?? [];
    if (node.type === "array" && items.every(({ type }) => type === "string"))
      return items.map(({ value }) => String(value));
    throw this.mistake(`"${key}" must be a list of names`, node);
  }

  /** Gemini CLI turns servers off by name, beside the list. */
  #leftOut(): boolean {
    const [allowed, excluded] = ["allowed", "excluded"].map((key) => {
      const node = memberOf(memberOf(this.json.root, "mcp"), key);
      return node && this.#names(key, node);
    });
    return Boolean(
      excluded?.includes(this.name) || (allowed?.length && !allowed.includes(this.name)),
    );
  }

  /** What a user has turned off in another host stays off. What they trusted there is not carried over. */
  #tools(): ToolChoice {
    const includeTools = this.#names("includeTools");
    const excludeTools = ["excludeTools", "disabledTools"].flatMap((key) => this.#names(key) ?? []);
    return {
      ...(includeTools && { includeTools }),
      ...(excludeTools.length > 0 && { excludeTools }),
    };
  }

  #declaredRemote(): boolean | undefined {
    const node = this.#member("type");
    if (!node) return undefined;
    const spelling = String(node.value).toLowerCase();
    const remote = IS_REMOTE.get(spelling.replace(/[-_ ]/g, ""));
    if (remote !== undefined) return remote;
    throw this.mistake('"type" must be "stdio", "http" or "sse"', node);
  }

  async #command(node: Node): Promise<Command> {
    const args = this.#member("args");
    const cwd = this.#member("cwd");
    if (args && args.type !== "array") {
      throw this.mistake('"args" must be a list, such as ["--port", "8080"]', args);
    }
    return {
      command: this.#path(node, '"command"'),
      args: (args?.children ?? []).map((arg) => this.#text(arg, 'an item of "args"')),
      env: { ...(await this.#envFile()), ...this.#table("env") },
      ...(cwd && { cwd: resolve(workspaceOf(this.file), this.#path(cwd, '"cwd"')) }),
    };
  }

  async #envFile(): Promise<Command["env"]> {
    const node = this.#member("envFile");
    if (!node) return undefined;
    const file = resolve(workspaceOf(this.file), this.#path(node, '"envFile"'));
    const text = await readText(file).catch((error: unknown) => {
      throw this.mistake(messageOf(error), node);
    });
    if (text === undefined) throw this.mistake(`its "envFile" ${file} does not exist`, node);
    if (text.includes("\0")) throw this.mistake(`${file} holds a null character`, node);
    return parseEnv(text) as Command["env"];
  }

  #remote(key: string): Remote {
    const node = this.#member(key) ?? this.node;
    const remote = { url: this.#text(node, `"${key}"`), headers: this.#table("headers") };
    this.#at(node, "", () => readUrl(remote.url));
    const headers = this.#member("headers");
    this.#at(headers, "", () => readHeaders(remote.headers));
    // Text pasted from a web page often has one, and the server would only answer 401.
    if (Object.values(remote.headers).some((value) => value.trim().includes("\u00a0"))) {
      throw this.mistake("a header holds a no-break space. Type a plain space there", headers);
    }
    return remote;
  }

  #table(key: string): Record<string, string> {
    const node = this.#member(key);
    if (node && node.type !== "object") {
      throw this.mistake(`"${key}" must be an object, such as { "NAME": "value" }`, node);
    }
    const set = membersOf(node).filter(([, value]) => value.type !== "null");
    return Object.fromEntries(
      set.map(([name, value]) => [name, this.#text(value, `${quote(name)} in "${key}"`)]),
    );
  }

  /** `"C:\tools\node"` is valid JSON, with a tab and a line break in it. */
  #path(node: Node, what: string): string {
    const path = this.#text(node, what).trim();
    if (path === "") throw this.mistake(`${what} is empty`, node);
    if (!/\p{Cc}/u.test(path)) return path;
    throw this.mistake(`${what} ${UNESCAPED}`, node);
  }

  /** A number keeps its spelling: `3.10` is a version, and a long id has more digits than a double. */
  #text(node: Node, what: string): string {
    if (node.type === "number" || node.type === "boolean") return this.json.source(node);
    if (node.type !== "string") throw this.mistake(`${what} must be a string`, node);
    const text = this.#at(node, `${what} `, () => expand(String(node.value), this.file, this.env));
    if (text.includes("\0")) throw this.mistake(`${what} holds a null character`, node);
    if (/^[A-Za-z]:[\b\f\n\r\t]/.test(text)) throw this.mistake(`${what} ${UNESCAPED}`, node);
    return text;
  }

  #at<T>(node: Node | undefined, subject: string, read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw this.mistake(subject + messageOf(error), node);
    }
  }
}

/**
 * Reads a file with `mcpServers` or `servers`. It rejects if the file as a whole cannot be read.
 * A mistake in one entry becomes that entry's value, so that the other servers still work.
 */
export async function readConfig(
  file: string,
  env: Readonly<Record<string, string | undefined>> = process.env,
): Promise<Record<string, ConfiguredServer>> {
  const json = await readJsonFile(file);
  if (!json) throw new Error(`Cannot read ${file}: there is no such file.`);
  const sections = serverSections(json.root);
  if (sections.length === 0) {
    const hint = memberOf(json.root, "projects")
      ? ' Those under "projects" are not read: copy one project\'s to a file of its own.'
      : "";
    throw new Error(`${file} has neither "mcpServers" nor "servers".${hint}`);
  }
  const odd = sections.find(({ type }) => type !== "object");
  if (odd) throw new Error(`${json.where(odd)}: the servers must be an object, keyed by name.`);

  const servers = new Map<string, ConfiguredServer>();
  const seen = new Map<string, Node>();
  for (const [name, node] of sections.flatMap(membersOf)) {
    const entry = new Entry(file, json, env, name, node);
    const earlier = seen.get(name);
    seen.set(name, node);
    try {
      if (earlier) throw entry.mistake(`the name is also used at ${json.where(earlier)}`);
      servers.set(name, await entry.read());
    } catch (error) {
      servers.set(name, error as Error);
    }
  }
  return Object.fromEntries(servers);
}
