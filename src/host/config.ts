// The list of servers that desktop hosts and editors keep.
import { dirname, isAbsolute, resolve } from "node:path";
import type { Node } from "jsonc-parser";
import { readHeaders, readUrl } from "../util/http/urls.js";
import { validateOptionNames } from "../util/options.js";
import type { Command } from "../util/process/launch.js";
import { messageOf, quote } from "../util/text.js";
import type { ToolChoice } from "./entry.js";
import { parseEnvFile } from "./env-file.js";
import {
  memberOf,
  membersOf,
  readJsonFile,
  readText,
  serverSections,
  type JsonFile,
} from "./json-file.js";
import { OtherSettings } from "./other-settings.js";
import { isTurnedOff, refuseOtherRestrictions, toolChoiceOf } from "./restrictions.js";
import { expand, NO_WORKSPACE } from "./variables.js";
import { liesInHome, workspaceOf, type Variables } from "./workspace.js";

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

/** A file, and what its entries are read with. */
interface Source {
  file: string;
  json: JsonFile;
  env: Variables;
  workspace: string | undefined;
  others: OtherSettings;
}

/** Reads one server's entry. No error repeats a value, as any may be a secret. */
class Entry {
  #fromEnvFile: Variables = {};
  /** The members of "env" that have been read, and those that are being read, outermost first. */
  readonly #variables = new Map<string, string>();
  readonly #reading: string[] = [];
  /** It names its place already, so it passes unchanged through a value that needed this one. */
  #lastMistake: Error | undefined;

  constructor(
    private readonly source: Source,
    private readonly name: string,
    private readonly node: Node,
  ) {}

  async read(): Promise<ConfiguredServer> {
    const { node, name } = this;
    const { others } = this.source;
    const mistake = this.mistake.bind(this);
    if (node.type !== "object") throw mistake("its entry must be an object");
    if (isTurnedOff(node, mistake) || others.turnsOff(name)) return "disabled";
    refuseOtherRestrictions(node, mistake);
    this.#fromEnvFile = await this.#envFile();
    const target = this.#target();
    if (others.denies(name, target)) return "disabled";
    return { ...target, ...toolChoiceOf(node, others.toolsOff(name), mistake) };
  }

  mistake(problem: string, at = this.node): Error {
    const sentence = problem.endsWith(".") ? problem : `${problem}.`;
    const place = `${this.source.json.where(at)}: server ${quote(this.name)}`;
    return (this.#lastMistake = new Error(`${place}: ${sentence}`));
  }

  #target(): Command | Remote {
    const command = this.#member("command");
    const urlKey = URL_KEYS.find((key) => this.#member(key));
    const remote = this.#declaredRemote();
    if (command && urlKey && remote === undefined) {
      throw this.mistake(`it has both "command" and "${urlKey}". Remove one, or set "type"`);
    }
    if (command && remote !== true) return this.#command(command);
    if (urlKey && remote !== false) return this.#remote(urlKey);
    if (remote === undefined) throw this.mistake('it needs a "command" or a "url"');
    throw this.mistake(`its "type" needs a "${remote ? "url" : "command"}"`);
  }

  #member(key: string): Node | undefined {
    const node = memberOf(this.node, key);
    return node?.value === "" ? undefined : node;
  }

  #declaredRemote(): boolean | undefined {
    const node = this.#member("type");
    if (!node) return undefined;
    const spelling = String(node.value).toLowerCase();
    const remote = IS_REMOTE.get(spelling.replace(/[-_ ]/g, ""));
    if (remote !== undefined) return remote;
    throw this.mistake('"type" must be "stdio", "http" or "sse"', node);
  }

  #command(node: Node): Command {
    const args = this.#member("args");
    const cwd = this.#member("cwd");
    if (args && args.type !== "array") {
      throw this.mistake('"args" must be a list, such as ["--port", "8080"]', args);
    }
    return {
      command: this.#path(node, '"command"'),
      args: (args?.children ?? []).map((arg) => this.#text(arg, 'an item of "args"')),
      env: { ...this.#fromEnvFile, ...this.#table("env") },
      ...(cwd && { cwd: this.#wholePath(cwd, '"cwd"') }),
    };
  }

  async #envFile(): Promise<Variables> {
    const node = this.#member("envFile");
    if (!node) return {};
    const file = this.#wholePath(node, '"envFile"');
    const text = await readText(file).catch((error: unknown) => {
      throw this.mistake(messageOf(error), node);
    });
    if (text === undefined) throw this.mistake(`its "envFile" ${file} does not exist`, node);
    if (text.includes("\0")) throw this.mistake(`${file} holds a null character`, node);
    return this.#at(node, "", () => parseEnvFile(text, file));
  }

  /**
   * What the entry gives its server comes before the host's own variable of that name. Only a member
   * of "env" that names itself, as in `"PATH": "${PATH}:/opt/bin"`, looks further.
   */
  #variable(name: string): string | undefined {
    const own = membersOf(this.#member("env")).findLast(([key]) => key === name)?.[1];
    if (own?.type === "null") return undefined;
    if (own && this.#reading.at(-1) !== name) return this.#envMember(name, own);
    return [this.#fromEnvFile, this.source.env].find((one) => Object.hasOwn(one, name))?.[name];
  }

  #envMember(name: string, node: Node): string {
    const what = `${quote(name)} in "env"`;
    if (this.#reading.includes(name)) throw this.mistake(`${what} depends on itself`, node);
    this.#reading.push(name);
    const value = this.#variables.get(name) ?? this.#text(node, what);
    this.#reading.pop();
    this.#variables.set(name, value);
    return value;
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
    const set = [...new Map(membersOf(node))].filter(([, value]) => value.type !== "null");
    return Object.fromEntries(
      set.map(([name, value]) => [
        name,
        key === "env"
          ? this.#envMember(name, value)
          : this.#text(value, `${quote(name)} in "${key}"`),
      ]),
    );
  }

  #wholePath(node: Node, what: string): string {
    const { file, workspace, env } = this.source;
    const path = this.#path(node, what);
    if (workspace || isAbsolute(path) || liesInHome(file, env))
      return resolve(workspace ?? dirname(file), path);
    throw this.mistake(`${what} is relative to the workspace, ${NO_WORKSPACE}`, node);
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
    if (node.type === "number" || node.type === "boolean") return this.source.json.source(node);
    if (node.type !== "string") throw this.mistake(`${what} must be a string`, node);
    const scope = { ...this.source, variable: (name: string) => this.#variable(name) };
    const text = this.#at(node, `${what} `, () => expand(String(node.value), scope));
    if (text.includes("\0")) throw this.mistake(`${what} holds a null character`, node);
    if (/^[A-Za-z]:[\b\f\n\r\t]/.test(text)) throw this.mistake(`${what} ${UNESCAPED}`, node);
    return text;
  }

  #at<T>(node: Node | undefined, subject: string, read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw error === this.#lastMistake ? error : this.mistake(subject + messageOf(error), node);
    }
  }
}

/**
 * Reads a file with `mcpServers` or `servers`. It rejects if the file as a whole cannot be read.
 * A mistake in one entry becomes that entry's value, so that the other servers still work.
 * `options.workspace` is the project's folder, which a file of the user's own does not tell.
 */
export async function readConfig(
  file: string,
  env: Variables = process.env,
  options: { workspace?: string } = {},
): Promise<Record<string, ConfiguredServer>> {
  validateOptionNames("readConfig", options, ["workspace"]);
  if (Object.keys(env).join() === "workspace") {
    throw new TypeError(
      "workspace belongs in the third argument: readConfig(file, env, { workspace }).",
    );
  }
  const given: unknown = options.workspace;
  if (given !== undefined && (typeof given !== "string" || given === "")) {
    throw new TypeError("workspace must be the path of a folder.");
  }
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

  const workspace = given === undefined ? workspaceOf(file, env) : resolve(given);
  const others = await OtherSettings.read(file, json, workspace, env);
  const servers = new Map<string, ConfiguredServer>();
  const seen = new Map<string, Node>();
  for (const [name, node] of sections.flatMap(membersOf)) {
    const entry = new Entry({ file, json, env, workspace, others }, name, node);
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
