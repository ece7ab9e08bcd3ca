// Turns what a server lists into the entries of the page's three lists.
import type { LintFinding } from "../../../lint/findings.js";
import { isRecord, objects, stringOrJson, type JsonRecord } from "../../../transcript/json.js";
import { group } from "../../../util/group.js";
import type { PageRequest, ServerCatalogue } from "../../live/page-protocol.js";

/** The tabs that hold a list. */
export type ListTab = "Tools" | "Resources" | "Prompts";

/** A tool, resource, template or prompt of the server. Its key also names its form. */
export interface CatalogueEntry extends Omit<PageRequest, "args"> {
  definition: JsonRecord;
  /** The schema of its form. A resource has none. */
  schema?: JsonRecord;
  /** The reference with which its arguments are completed. */
  ref?: JsonRecord;
  tokens?: number;
  findings?: LintFinding[];
  /** Whether the server no longer lists it. */
  isRemoved?: boolean;
}

/** The most removed entries that are kept, so that those below them do not move. */
const MAX_REMOVED = 20;

/** Makes a schema for prompt arguments or template variables, all of which are strings. */
function stringFieldsSchema(list: JsonRecord[]): JsonRecord {
  const fields = list.map(({ name, description }) => [
    stringOrJson(name),
    { type: "string", description },
  ]);
  const required = list.filter((field) => field.required).map(({ name }) => name);
  return { type: "object", properties: Object.fromEntries(fields), required };
}

function variablesOf(template: string): JsonRecord[] {
  return [...template.matchAll(/\{([+#./;?&]?)([^{}]*)\}/g)].flatMap(
    ([, operator = "", names = ""]) =>
      names
        .split(",")
        .map((one) => ({ name: one.replace(/[*:].*/, ""), required: !/[?&]/.test(operator) })),
  );
}

/** Returns the key of a resource's entry, which a link to that resource shares. */
export function resourceKey(uri: string): string {
  return `resource ${uri}`;
}

/** Returns the entries of each list, in the server's order. */
export function catalogueEntries(catalogue: ServerCatalogue): Record<ListTab, CatalogueEntry[]> {
  const tokens = new Map(catalogue.lint.tools.map((tool) => [tool.name, tool.tokens]));
  const findings = group(catalogue.lint.findings, ({ tool }) => tool);
  const each = (
    list: unknown,
    field: string,
    make: (name: string, definition: JsonRecord) => Omit<CatalogueEntry, "name" | "definition">,
  ): CatalogueEntry[] => {
    const entries = objects(list).map((definition) => {
      const name = stringOrJson(definition[field]);
      return { name, definition, ...make(name, definition) };
    });
    return [...new Map(entries.map((entry) => [entry.key, entry])).values()];
  };
  return {
    Tools: each(catalogue.tools, "name", (name, { inputSchema }) => ({
      key: `tool ${name}`,
      action: "call",
      schema:
        isRecord(inputSchema) && inputSchema.type
          ? inputSchema
          : { ...Object(inputSchema), type: "object" },
      tokens: tokens.get(name),
      findings: findings.get(name),
    })),
    Resources: [
      ...each(catalogue.resources, "uri", (uri) => ({ key: resourceKey(uri), action: "read" })),
      ...each(catalogue.resourceTemplates, "uriTemplate", (uri) => ({
        key: `template ${uri}`,
        action: "read",
        schema: stringFieldsSchema(variablesOf(uri)),
        ref: { type: "ref/resource", uri },
      })),
    ],
    Prompts: each(catalogue.prompts, "name", (name, definition) => ({
      key: `prompt ${name}`,
      action: "prompt",
      schema: stringFieldsSchema(objects(definition.arguments)),
      ref: { type: "ref/prompt", name },
    })),
  };
}

/**
 * Updates a list without moving any entry: a new one goes to the end, and a removed one stays,
 * marked. The list takes the server's order again when the user comes back to its tab.
 */
export function mergeEntries(
  old: CatalogueEntry[],
  now: CatalogueEntry[],
  openKey: string | undefined,
): CatalogueEntry[] {
  const added = new Map(now.map((entry) => [entry.key, entry]));
  const keepsRemoved = old.filter(({ key }) => !added.has(key)).length <= MAX_REMOVED;
  const kept = old.flatMap((entry) => {
    const listed = added.get(entry.key);
    added.delete(entry.key);
    return listed ?? (keepsRemoved || entry.key === openKey ? { ...entry, isRemoved: true } : []);
  });
  return [...kept, ...added.values()];
}
