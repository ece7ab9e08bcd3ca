// Writes the module that `tenon types` prints.
import { resolveLimits } from "../../protocol/limits.js";
import type { Revision } from "../../protocol/revisions.js";
import type { JsonSchema, Tool } from "../../protocol/types.js";
import { SchemaCompiler } from "../../schema/compiler.js";
import { compilePattern } from "../../schema/pattern.js";
import { isObject } from "../../util/json/values.js";
import { messageOf, printableLine, quote } from "../../util/text.js";
import { SchemaReader, type SchemaSide } from "./schema-reader.js";
import { docComment, pascalCase, propertyKey } from "./source-text.js";
import { TypePrinter, type ModuleScope } from "./type-printer.js";

/** Hears why a whole schema was given no type. */
type Warn = (message: string) => void;

/** The head holds none of the server's text, since compilers read directives from it. */
const headComment = (revision: Revision): string => `\
// The types of an MCP server's tools, printed by \`tenon types\`. Run it again when they change.
//
//   import { connect } from "mcp-tenon/node";
//   import type { Tools, TypedClient } from "./tools.js";
//
//   const client = await connect<Tools>(target);
//   const result = await client.callTool(name, args);
//   if (!result.isError) console.log(result.structuredContent);
//
// To type a client that you already have, write \`client as TypedClient\`.
//
// The tools were listed under MCP ${revision}. An older revision may not carry \`structuredContent\`.`;

/** Throws if a client could not check results against this schema, and so would let any pass. */
function requireCheckable(schema: JsonSchema): void {
  const { normal } = new SchemaCompiler(resolveLimits()).parser(schema, "peer");
  for (const pattern of normal.patterns) compilePattern(pattern);
}

function schemaType(tool: Tool, side: SchemaSide, scope: ModuleScope, warn: Warn): string {
  const given: unknown = side === "input" ? tool.inputSchema : tool.outputSchema;
  let schema = isObject(given) ? given : {};
  let reader: SchemaReader;
  try {
    if (side === "output") requireCheckable(schema);
    reader = new SchemaReader(schema, side);
  } catch (error) {
    const part = side === "input" ? "arguments" : "results";
    warn(`The ${part} of ${quote(tool.name)} are not typed: ${printableLine(messageOf(error))}.`);
    schema = {};
    reader = new SchemaReader(schema, side);
  }
  // The word at the end keeps a name apart from the module's own names, and from global ones.
  const prefix = pascalCase(tool.name).replace(/^(?![A-Z])/, "Tool") + pascalCase(side);
  return new TypePrinter(reader, side, prefix, scope).print(schema, "    ");
}

/** Returns a TypeScript module that types the calls of these tools, whatever their order. */
export function toolsModule(tools: readonly Tool[], revision: Revision, warn: Warn): string {
  const scope: ModuleScope = { names: new Map(), declarations: [], usesObjectLike: false };
  // If a name is listed twice, the last tool counts, as it does when the client checks a result.
  const distinct = [...new Map(tools.map((tool) => [tool.name, tool])).values()];
  const entries = distinct
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(
      (tool) =>
        `${docComment(tool.description ?? tool.title, "  ")}  ${propertyKey(tool.name)}: {\n` +
        `    arguments: ${schemaType(tool, "input", scope, warn)};\n` +
        `    structuredContent: ${schemaType(tool, "output", scope, warn)};\n  };\n`,
    );
  return [
    headComment(revision),
    `import type { Client${scope.usesObjectLike ? ", ObjectLike" : ""} } from "mcp-tenon";`,
    "/** A client of this server. */\nexport type TypedClient = Client<Tools>;",
    `/** The server's tools, by name. */\nexport interface Tools {\n${entries.join("")}}`,
    ...scope.declarations,
  ].join("\n\n");
}
