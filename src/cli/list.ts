import { setMaxListeners } from "node:events";
import type { Client } from "../client.js";
import type { ToolFilter } from "../inspector/tool-filter.js";
import { fieldsOf } from "../protocol/input-requests.js";
import type { Described, Tool } from "../protocol/types.js";
import type { RequestOptions } from "../session/client/options.js";
import { isObject } from "../util/json/values.js";
import { messageOf, printable, printableLine } from "../util/text.js";
import { interruptible } from "./interrupts.js";
import { runOnTarget, SESSION_FLAGS, SESSION_HELP, withClient } from "./session.js";
import { parseCommandLine, type CommandLine } from "./target.js";
import { paint, print, printJson } from "./terminal.js";

export const help = `Usage: tenon list TARGET

Shows a server's tools, resources and prompts.
With --config and no --server, shows every server in the file, and exits with 1 if any failed.

${SESSION_HELP}`;

async function offerOf(client: Client, options: RequestOptions, allows?: ToolFilter) {
  const [listed, resources, resourceTemplates, prompts] = await Promise.all([
    client.listTools(options),
    client.listResources(options),
    client.listResourceTemplates(options),
    client.listPrompts(options),
  ]);
  const tools = listed.filter(({ name }) => allows?.(name) ?? true);
  const { serverInfo: server = null, revision, serverCapabilities: capabilities } = client;
  return { server, revision, capabilities, tools, resources, resourceTemplates, prompts };
}

type Offer = Awaited<ReturnType<typeof offerOf>>;
type Listed = [name: string, offer: Offer | { error: string }];

function parametersOf({ inputSchema }: Tool): string[] {
  if (!isObject(inputSchema)) return [];
  return fieldsOf(inputSchema).map(([name, field]) => {
    const optional = [inputSchema.required].flat().includes(name) ? "" : "?";
    const kinds = Array.isArray(field.enum) ? field.enum : [field.type ?? "any"].flat();
    return `${name}${optional}: ${kinds.map((kind) => (isObject(kind) ? "{…}" : kind)).join("|")}`;
  });
}

function section<T extends Described>(title: string, items: T[], head: (item: T) => string): void {
  if (items.length > 0) print(`\n${paint("bold", `${title} (${items.length})`)}`);
  for (const item of items) {
    print(`  ${paint("cyan", printableLine(head(item), 400))}`);
    const about = item.description ?? item.title;
    if (typeof about === "string") print(`      ${printableLine(about.trim(), 300)}`);
  }
}

function show({ server, revision, tools, resources, resourceTemplates, prompts }: Offer): void {
  const name = server ? printableLine(`${server.name} ${server.version}`) : "An unnamed server";
  print(`${paint("bold", name)}, speaking MCP ${revision}`);
  section("Tools", tools, (tool) => `${tool.name}(${parametersOf(tool).join(", ")})`);
  section("Resources", resources, ({ uri, name }) => `${uri}  ${name}`);
  section("Resource templates", resourceTemplates, (one) => `${one.uriTemplate}  ${one.name}`);
  section("Prompts", prompts, (prompt) => {
    const blanks = [prompt.arguments].flat().filter((one) => one != null);
    return `${prompt.name}(${blanks.map((one) => `${one.name}${one.required ? "" : "?"}`).join(", ")})`;
  });
  if ([tools, resources, resourceTemplates, prompts].every((list) => list.length === 0))
    print("It offers no tools, resources or prompts.");
}

async function listAll(line: CommandLine<typeof SESSION_FLAGS>, file: string): Promise<number> {
  if (line.values.header ?? line.values.env)
    throw new Error("--header and --env are for one server. Choose it with --server.");
  const { targetsFromConfig } = await import("./config.js");
  const targets = Object.entries(await targetsFromConfig(file, line.values.workspace));
  const servers = await interruptible((signal) => {
    setMaxListeners(Infinity, signal);
    const list = async ([name, server]: (typeof targets)[number]): Promise<Listed> => {
      try {
        if (server instanceof Error) throw server;
        const { target, allows } = server;
        return [
          name,
          await withClient(line, target, signal, (client, options) =>
            offerOf(client, options, allows),
          ),
        ];
      } catch (error) {
        return [name, { error: messageOf(error) }];
      }
    };
    return Promise.all(targets.map(list)).finally(() => signal.throwIfAborted());
  });
  if (line.values.json) printJson({ servers: Object.fromEntries(servers) });
  else {
    if (servers.length === 0) print("The file has no servers that are enabled.");
    for (const [index, [name, offer]] of servers.entries()) {
      print(`${index > 0 ? "\n" : ""}${paint("bold", `== ${printableLine(name)} ==`)}`);
      if ("error" in offer) print(`${paint("red", "Error:")} ${printable(offer.error)}`);
      else show(offer);
    }
  }
  return servers.some(([, offer]) => "error" in offer) ? 1 : 0;
}

export async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, SESSION_FLAGS);
  const { config, server, url, json } = line.values;
  if (line.positionals.length > 0)
    throw new Error("A server's command goes after two dashes: tenon list -- node server.js");
  if (config !== undefined && (server ?? url ?? line.command[0]) === undefined)
    return listAll(line, config);
  return runOnTarget(line, async (client, options, allows) => {
    (json ? printJson : show)(await offerOf(client, options, allows));
    return 0;
  });
}
