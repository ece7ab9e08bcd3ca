import { setMaxListeners } from "node:events";
import type { Client } from "../../client.js";
import type { ToolFilter } from "../../inspector/tool-filter.js";
import { fieldsOf } from "../../protocol/input-requests.js";
import type { Described, Tool } from "../../protocol/types.js";
import type { RequestOptions } from "../../session/client/options.js";
import { isObject } from "../../util/json/values.js";
import { messageOf, printable, printableLine } from "../../util/text.js";
import { parseCommandLine, type CommandLine } from "../command-line.js";
import { CLIENT_FLAGS, CLIENT_HELP, runOnTarget, withClient } from "../connection.js";
import { interruptible } from "../interrupts.js";
import type { Subcommand } from "../subcommand.js";
import { paint, print, printJson } from "../terminal.js";

const HELP = `Usage: tenon list TARGET

Shows a server's tools, resources and prompts.
With --config and no --server, shows every server in the file, and exits with 1 if any failed.

${CLIENT_HELP}`;

async function fetchListing(client: Client, options: RequestOptions, allows?: ToolFilter) {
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

type Listing = Awaited<ReturnType<typeof fetchListing>>;
type Listed = [name: string, listing: Listing | { error: string }];

function parametersOf({ inputSchema }: Tool): string[] {
  if (!isObject(inputSchema)) return [];
  return fieldsOf(inputSchema).map(([name, field]) => {
    const optional = [inputSchema.required].flat().includes(name) ? "" : "?";
    const kinds = Array.isArray(field.enum) ? field.enum : [field.type ?? "any"].flat();
    return `${name}${optional}: ${kinds.map((kind) => (isObject(kind) ? "{…}" : kind)).join("|")}`;
  });
}

function printSection<T extends Described>(
  title: string,
  items: T[],
  head: (item: T) => string,
): void {
  if (items.length > 0) print(`\n${paint("bold", `${title} (${items.length})`)}`);
  for (const item of items) {
    print(`  ${paint("cyan", printableLine(head(item), 400))}`);
    const about = item.description ?? item.title;
    if (typeof about === "string") print(`      ${printableLine(about.trim(), 300)}`);
  }
}

function printListing({
  server,
  revision,
  tools,
  resources,
  resourceTemplates,
  prompts,
}: Listing): void {
  const name = server ? printableLine(`${server.name} ${server.version}`) : "An unnamed server";
  print(`${paint("bold", name)}, speaking MCP ${revision}`);
  printSection("Tools", tools, (tool) => `${tool.name}(${parametersOf(tool).join(", ")})`);
  printSection("Resources", resources, ({ uri, name }) => `${uri}  ${name}`);
  printSection("Resource templates", resourceTemplates, (one) => `${one.uriTemplate}  ${one.name}`);
  printSection("Prompts", prompts, (prompt) => {
    const parameters = [prompt.arguments].flat().filter((one) => one != null);
    const names = parameters.map((one) => `${one.name}${one.required ? "" : "?"}`);
    return `${prompt.name}(${names.join(", ")})`;
  });
  if ([tools, resources, resourceTemplates, prompts].every((list) => list.length === 0))
    print("It offers no tools, resources or prompts.");
}

async function listAll(line: CommandLine<typeof CLIENT_FLAGS>, file: string): Promise<number> {
  if (line.values.header ?? line.values.env)
    throw new Error("--header and --env are for one server. Choose it with --server.");
  const { targetsFromConfig } = await import("../config.js");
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
            fetchListing(client, options, allows),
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
    for (const [index, [name, listing]] of servers.entries()) {
      print(`${index > 0 ? "\n" : ""}${paint("bold", `== ${printableLine(name)} ==`)}`);
      if ("error" in listing) print(`${paint("red", "Error:")} ${printable(listing.error)}`);
      else printListing(listing);
    }
  }
  return servers.some(([, listing]) => "error" in listing) ? 1 : 0;
}

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, CLIENT_FLAGS);
  const { config, server, url, json } = line.values;
  if (line.positionals.length > 0)
    throw new Error("A server's command goes after two dashes: tenon list -- node server.js");
  if (config !== undefined && (server ?? url ?? line.command[0]) === undefined)
    return listAll(line, config);
  return runOnTarget(line, async (client, options, allows) => {
    (json ? printJson : printListing)(await fetchListing(client, options, allows));
    return 0;
  });
}

export const listCommand: Subcommand = { help: HELP, run };
