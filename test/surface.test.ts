// What programs may rely on: the names that the user docs show. `npx vitest run -u test/surface`
// rewrites surface.txt. What the difference takes away or narrows needs a step in CHANGELOG.md.
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { VERSION } from "../src/util/version.js";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const { compilerOptions } = JSON.parse(readFileSync("tsconfig.json", "utf8"));
const entries = Object.entries(compilerOptions.paths).map(([name, [file]]) => [name, file]);

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md") && !/architecture|rules|verdicts/.test(page),
);
const code = pages.flatMap(
  (page) => readFileSync(page, "utf8").match(/```[^]*?```|`[^`]+`/g) ?? [],
);
const shown = new Set(code.join(" ").match(/--[a-z-]+|\w+/g));
/** The docs invite users to implement these, and so show them whole. */
const IMPLEMENTED = ["Store.", "ClientTransport.", "Inbox.", "Outgoing."];

const isOurs = (symbol) =>
  symbol?.declarations?.some((node) => node.getSourceFile().fileName.startsWith(resolve("src")));
const isPublic = (symbol) =>
  !symbol.name.startsWith("#") &&
  !symbol.getJsDocTags().some(({ name }) => name === "internal") &&
  !symbol.declarations?.some(
    (node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier,
  );

/** The exports that the docs show, and the members that they show of the types behind them. */
function library() {
  const { options } = ts.convertCompilerOptionsFromJson(compilerOptions, resolve("."));
  const program = ts.createProgram(
    entries.map(([, file]) => resolve(file)),
    options,
  );
  const checker = program.getTypeChecker();
  const lines = [];
  const reached = new Set();
  const target = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const printer = ts.createPrinter({ removeComments: true });
  const print = (node) =>
    printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/\s+/g, " ");
  // A type is shown as it is written where it can be, since the compiler reorders unions.
  function show(node) {
    if (!node.parameters || ts.isGetAccessor(node))
      return node.type ? print(node.type) : checker.typeToString(checker.getTypeAtLocation(node));
    const parameters = node.parameters.map((one) => {
      const name = ts.isIdentifier(one.name) ? one.name.text : "options";
      return `${name}${one.questionToken || one.initializer ? "?" : ""}: ${show(one)}`;
    });
    return `(${parameters.join(", ")})${node.type ? ` => ${print(node.type)}` : ""}`;
  }

  function follow(node) {
    const name = ts.isTypeReferenceNode(node) ? node.typeName : undefined;
    const named = name && target(checker.getSymbolAtLocation(name));
    if (isOurs(named) && !(named.flags & ts.SymbolFlags.TypeParameter)) reached.add(named);
    if (!ts.isBlock(node)) ts.forEachChild(node, follow);
  }
  function member(owner, symbol) {
    if (!shown.has(symbol.name) && !IMPLEMENTED.includes(owner)) return;
    const optional = symbol.flags & ts.SymbolFlags.Optional ? "?" : "";
    for (const node of symbol.declarations) {
      lines.push(`${owner}${symbol.name}${optional}: ${show(node)}`);
      follow(node);
    }
  }

  for (const [entry, file] of entries) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(resolve(file)));
    for (const exported of checker.getExportsOfModule(module)) {
      if (!shown.has(exported.name)) continue;
      lines.push(`${entry} exports ${exported.name}`);
      reached.add(target(exported));
    }
  }
  for (const symbol of reached) {
    const { name, flags } = symbol;
    if (flags & (ts.SymbolFlags.Function | ts.SymbolFlags.Variable)) member("", symbol);
    if (!(flags & ts.SymbolFlags.Type)) continue;
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (flags & ts.SymbolFlags.TypeAlias) {
      if (shown.has(name)) lines.push(`${name} = ${show(symbol.declarations[0])}`);
      symbol.declarations.forEach(follow);
      continue;
    }
    for (const one of type.getProperties().filter(isOurs).filter(isPublic)) member(`${name}.`, one);
    if (!(flags & ts.SymbolFlags.Class)) continue;
    const statics = checker.getTypeOfSymbol(symbol);
    for (const one of statics.getProperties().filter(isOurs).filter(isPublic))
      member(`${name}::`, one);
    for (const signature of statics.getConstructSignatures()) {
      if (!signature.declaration?.symbol || !isPublic(signature.declaration.symbol)) continue;
      lines.push(`${name} constructor${show(signature.declaration)}`);
      follow(signature.declaration);
    }
  }
  return lines;
}

/** The flags that both a command's help and the docs name. */
async function commands() {
  const lines = [];
  for (const file of readdirSync("src/cli/commands")) {
    const [{ help }] = Object.values(await import(resolve("src/cli/commands", file)));
    for (const [, flag] of help.matchAll(/(--[a-z-]+)/g))
      if (shown.has(flag)) lines.push(`tenon ${file.slice(0, -3)} ${flag}`);
  }
  return lines;
}

test("the exports, their options and results, and the flags are as pinned", async () => {
  const lines = [...new Set([...library(), ...(await commands())])].sort();
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("surface.txt");
});

test("the package exports each entry point, and knows its own version", () => {
  const exported = Object.keys(manifest.exports).map((path) => manifest.name + path.slice(1));
  expect(exported).toEqual([...entries.map(([name]) => name), "mcp-tenon/package.json"]);
  expect(VERSION).toBe(manifest.version);
});
