import { setMaxListeners } from "node:events";
import type { ServerListing } from "../../diff/listing.js";
import { isVisibleTo, viewUriOf } from "../../extensions/apps/protocol.js";
import { filesOfSkill } from "../../extensions/skills/protocol.js";
import { formatCount } from "../../inspector/explain/format.js";
import { fieldsOf } from "../../protocol/input-requests.js";
import { declaresAnyList } from "../../protocol/methods.js";
import type { Described, Tool } from "../../protocol/types.js";
import { isObject } from "../../util/json/values.js";
import { messageOf, printable, printableLine } from "../../util/text.js";
import { parseCommandLine, resolveTarget, type CommandLine } from "../command-line.js";
import { CLIENT_FLAGS, CLIENT_HELP, runOnTarget, withClient } from "../connection.js";
import { fetchListing } from "../fetch-listing.js";
import { interruptible } from "../interrupts.js";
import { probeRevisions, statedRevisions } from "../server-revisions.js";
import type { Subcommand } from "../subcommand.js";
import { paint, print, printJson } from "../terminal.js";

const HELP = `Usage: tenon list TARGET

Shows a server's tools, resources, prompts and skills.
With --config and no --server, shows every server in the file, and exits with 1 if any failed.
With --json, --all-revisions connects again with each revision that the server does not list,
so that tenon diff can tell when one is lost.

${CLIENT_HELP}`;

const FLAGS = { ...CLIENT_FLAGS, "all-revisions": { type: "boolean" } } as const;
type Line = CommandLine<typeof FLAGS>;

/** Fetches a listing. Only its JSON shows the revisions. */
async function listingOf(
  { values }: Line,
  ...given: Parameters<typeof fetchListing>
): Promise<ServerListing> {
  const [client, options] = given;
  const listing = await fetchListing(...given);
  if (values.json)
    listing.revisions = await statedRevisions(client, options, values.revision !== undefined);
  return listing;
}

type Listed = [name: string, listing: ServerListing | { error: string }];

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
  skills = [],
  capabilities,
  errors,
}: ServerListing): void {
  const name = server ? printableLine(`${server.name} ${server.version}`) : "An unnamed server";
  print(`${paint("bold", name)}, speaking MCP ${revision}`);
  printSection("Tools", tools, (tool) => {
    const view = viewUriOf(tool);
    const notes = [view && `view: ${view}`, !isVisibleTo(tool, "model") && "(not for the model)"];
    return [`${tool.name}(${parametersOf(tool).join(", ")})`, ...notes.filter(Boolean)].join(" ");
  });
  // A skill's files are resources too, and would bury the others.
  const inSkills = new Set(skills.flatMap(filesOfSkill).map(({ uri }) => uri));
  const others = resources.filter(({ uri }) => !inSkills.has(uri));
  printSection("Resources", others, ({ uri, name }) => `${uri}  ${name}`);
  printSection("Resource templates", resourceTemplates, (one) => `${one.uriTemplate}  ${one.name}`);
  printSection("Prompts", prompts, (prompt) => {
    const parameters = [prompt.arguments].flat().filter((one) => one != null);
    const names = parameters.map((one) => `${one.name}${one.required ? "" : "?"}`);
    return `${prompt.name}(${names.join(", ")})`;
  });
  const described = skills.map((skill) => ({ skill, description: skill.frontmatter.description }));
  printSection("Skills", described, ({ skill }) => {
    const { length } = filesOfSkill(skill);
    const size = length === 0 ? "dynamic" : formatCount(length, "file");
    return `${skill.frontmatter.name} ${skill.uri} (${size})`;
  });
  if (errors) print(`\nCould not be listed: ${Object.keys(errors).join(", ")}.`);
  else if (!declaresAnyList(capabilities))
    print("It declares no capability for tools, resources or prompts, so none were asked for.");
  else if (
    [tools, resources, resourceTemplates, prompts, skills].every((list) => list.length === 0)
  )
    print("It offers no tools, resources or prompts.");
}

async function listAll(line: Line, file: string): Promise<number> {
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
        const listing = await withClient(line, target, signal, (client, options, redact) =>
          listingOf(line, client, options, allows, redact),
        );
        if (line.values["all-revisions"])
          await probeRevisions(line, target, signal, listing.revisions!);
        return [name, listing];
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
  const line = parseCommandLine(args, FLAGS);
  const { config, server, url, json, "all-revisions": probes } = line.values;
  if (probes && !json) throw new Error("--all-revisions goes with --json.");
  if (line.positionals.length > 0)
    throw new Error("A server's command goes after two dashes: tenon list -- node server.js");
  if (config !== undefined && (server ?? url ?? line.command[0]) === undefined)
    return listAll(line, config);
  let listing: ServerListing | undefined;
  const code = await runOnTarget(line, async (client, options, allows, redact) => {
    listing = await listingOf(line, client, options, allows, redact);
    if (!probes) (json ? printJson : printListing)(listing);
    return 0;
  });
  const revisions = listing?.revisions;
  if (!probes || !revisions) return code;
  // The first connection is closed by now, since a server may not be able to run twice at once.
  const { target } = await resolveTarget(line);
  await interruptible((signal) => probeRevisions(line, target, signal, revisions));
  printJson(listing);
  return 0;
}

export const listCommand: Subcommand = { help: HELP, run };
