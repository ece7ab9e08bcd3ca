// `--search`: callers are shown two tools, one that finds the others and one that calls them. This is
// the outermost layer of the pipeline. It turns a call of the second into a call of the tool itself,
// so the guards see the real name and arguments, and questions, progress and tasks work as ever.
import MiniSearch from "minisearch";
import { isVisibleTo } from "../../extensions/apps/protocol.js";
import { errorResult } from "../../primitives/tool-results.js";
import type { Tool } from "../../protocol/types.js";
import { listOnBehalfOf } from "../../session/server/access-check.js";
import type { ServerCall } from "../../session/server/call.js";
import type { PipelineMiddleware } from "../../session/server/middleware.js";
import type { ServerState } from "../../session/server/state.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote, textOf } from "../../util/text.js";

const DEFAULT_LIMIT = 5;
const LARGEST_LIMIT = 50;
const LONGEST_QUERY = 1000;

const FIND = {
  name: "find_tools",
  description:
    "Finds tools by words, and gives their names and input schemas. Many more tools are available than are listed, so search here before you decide that a task cannot be done. An empty query gives all their names.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "What the tool should do, such as: read a file" },
      limit: { type: "integer", minimum: 1, maximum: LARGEST_LIMIT, default: DEFAULT_LIMIT },
    },
    required: ["query"],
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
} satisfies Tool;

const CALL = {
  name: "call_tool",
  description: `Calls a tool that ${FIND.name} has found.`,
  inputSchema: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's name" },
      arguments: {
        type: "object",
        description: "The arguments, as the tool's input schema has them",
        additionalProperties: true,
      },
    },
    required: ["name"],
  },
} satisfies Tool;

const isVisibleToModel = (tool: Tool): boolean => isVisibleTo(tool, "model");

/** Splits a text into words, as it does names such as `readFile` and `read_file`. */
const wordsOf = (text: string): string[] =>
  text.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u).filter(Boolean);

function bestMatches(tools: Tool[], query: string): Tool[] {
  const index = new MiniSearch({
    fields: ["name", "description", "parameters"],
    tokenize: wordsOf,
  });
  index.addAll(
    tools.map(({ name, title = "", description = "", inputSchema }, id) => ({
      id,
      name: `${name} ${textOf(title)}`,
      description: textOf(description),
      parameters: Object.keys(inputSchema?.properties ?? {}).join(" "),
    })),
  );
  const found = index.search(query, {
    boost: { name: 3 },
    prefix: (word) => word.length > 2,
    fuzzy: (word) => (word.length > 3 ? 0.2 : false),
  });
  const named = tools.filter(({ name }) => name === query);
  return [...new Set([...named, ...found.flatMap(({ id }) => tools[id as number] ?? [])])];
}

function find(tools: Tool[], { query, limit }: JsonObject): object {
  const most = limit ?? DEFAULT_LIMIT;
  if (typeof query !== "string" || query.length > LONGEST_QUERY)
    return errorResult(`"query" must be a string of at most ${LONGEST_QUERY} characters.`);
  if (typeof most !== "number" || most < 1)
    return errorResult('"limit" must be a number, 1 or more.');
  const matches = bestMatches(tools, query.trim());
  const shown = matches
    .slice(0, Math.min(most, LARGEST_LIMIT))
    .map(({ name, title, description, inputSchema, annotations }) => ({
      name,
      title,
      description,
      inputSchema,
      annotations,
    }));
  // Words fail where the query is in another language than the descriptions, and names do not.
  const answer =
    shown.length > 0
      ? { tools: shown, more: matches.length - shown.length }
      : { tools: [], names: tools.map(({ name }) => name) };
  return { content: [{ type: "text", text: stringifyJson(answer) }] };
}

/** Makes the layer that stands in for a server's tools. */
export function searchLayer(state: ServerState): PipelineMiddleware {
  const toolsFor = async (call: ServerCall): Promise<Tool[]> =>
    (await listOnBehalfOf(state, call, "tools/list")).tools as Tool[];
  return async ({ method, params }, next, call) => {
    if (call.source.accessCheck) return next();
    if (method === "tools/list") return { tools: [FIND, CALL] };
    if (method !== "tools/call") return next();
    const given = isObject(params.arguments) ? params.arguments : {};
    if (params.name === FIND.name)
      return { ...find((await toolsFor(call)).filter(isVisibleToModel), given) };
    if (params.name !== CALL.name) return next();
    const { name, arguments: args = {}, ...strays } = given;
    if (typeof name !== "string" || !isObject(args) || Object.keys(strays).length > 0)
      return {
        ...errorResult(
          `${CALL.name} takes only a string "name", and an object "arguments" with all that the tool needs.`,
        ),
      };
    // A host keeps such a tool from its model, but cannot see which one is called here.
    if ((await toolsFor(call)).some((tool) => tool.name === name && !isVisibleToModel(tool)))
      return { ...errorResult(`Unknown tool ${quote(name)}.`) };
    Object.assign(params, { name, arguments: args });
    call.sentParams = undefined;
    return next();
  };
}
