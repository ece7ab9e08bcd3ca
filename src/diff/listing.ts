// A listing is what `tenon list --json` prints. This file reads one back.
import type { Skill } from "../extensions/skills/protocol.js";
import { readUtf8File } from "../host/config/json-file.js";
import type {
  Implementation,
  Prompt,
  Resource,
  ResourceTemplate,
  ServerCapabilities,
  Tool,
} from "../protocol/types.js";
import { parseJson } from "../util/json/parse.js";
import { isObject } from "../util/json/values.js";
import { messageOf, quote } from "../util/text.js";

/** What a server offers. */
export interface ServerListing {
  server: Implementation | null;
  revision: string;
  capabilities: ServerCapabilities;
  tools: Tool[];
  resources: Resource[];
  resourceTemplates: ResourceTemplate[];
  prompts: Prompt[];
  /** It is there only if the server declares the Skills extension. */
  skills?: Skill[];
  /** The reason for each list that could not be fetched. */
  errors?: Record<string, string>;
  /** It is null if the server gives none, and absent from the files of Tenon 0.1.0. */
  instructions?: string | null;
  /** Whether the server speaks each revision, as far as that is known. */
  revisions?: Record<string, boolean>;
}

/** The field that identifies an entry of each list. */
export const LIST_KEYS = {
  tools: "name",
  prompts: "name",
  resources: "uri",
  resourceTemplates: "uriTemplate",
} as const;

function whyNoListing(value: unknown): string | undefined {
  if (!isObject(value)) return "it is not an object";
  if (value.error)
    return `it records a failure, ${quote(Object(value.error).message ?? value.error)}`;
  if (value.servers) return "it has several servers. List one of them with --server NAME";
  for (const [field, key] of Object.entries(LIST_KEYS)) {
    const list = value[field];
    if (!Array.isArray(list)) return `it has no list "${field}"`;
    const at = list.findIndex((entry) => !isObject(entry) || typeof entry[key] !== "string");
    if (at !== -1) return `entry ${at + 1} of "${field}" has no "${key}"`;
  }
  if (typeof value.revision !== "string") return 'it has no "revision"';
  const wrong = ["revisions", "errors"].find((field) => !isObject(value[field] ?? {}));
  if (wrong || !isObject(value.capabilities))
    return `its "${wrong ?? "capabilities"}" is not an object`;
  return undefined;
}

/** Reads a listing from a file. It throws for any other file, and names the cause. */
export async function readListingFile(file: string): Promise<ServerListing> {
  const text = await readUtf8File(file);
  if (text === undefined) throw new Error(`There is no file ${file}.`);
  if (text.trim() === "") throw new Error(`${file} is empty. Did tenon list --json fail?`);
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (cause) {
    const isCut = text.trimStart().startsWith("{") && !/(^\{.*|[\r\n])\}$/.test(text.trim());
    const problem = isCut ? "is not complete JSON, and may be cut off" : "cannot be read as JSON";
    throw new Error(`${file} ${problem}: ${messageOf(cause)}`, { cause });
  }
  const problem = whyNoListing(value);
  if (problem) throw new Error(`${file} is not what tenon list --json prints: ${problem}.`);
  return value as ServerListing;
}
