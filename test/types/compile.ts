// Runs the TypeScript compiler on files that exist only in memory, as a strict user's project would.
import { resolve } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import ts from "typescript";
import { afterEach } from "vitest";

// The compiler blocks its worker, and vitest fails a run whose worker reads no message for a minute.
afterEach(() => turn());

const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const OPTIONS = {
  ...ts.parseJsonConfigFileContent(config, ts.sys, resolve(".")).options,
  declaration: true,
  noEmit: false,
  emitDeclarationOnly: true,
  noUnusedLocals: true,
};
const parsed = new Map();

/** Compiles files, given by name, and returns their errors and their declarations. */
export function compile(files: Record<string, string>, more: ts.CompilerOptions = {}) {
  const options = { ...OPTIONS, ...more };
  const texts = new Map(
    Object.entries(files).map(([name, text]) => [resolve("test/types", name), text]),
  );
  const host = ts.createCompilerHost(options);
  const { getSourceFile } = host;
  host.fileExists = (file) => texts.has(resolve(file)) || ts.sys.fileExists(file);
  host.readFile = (file) => texts.get(resolve(file)) ?? ts.sys.readFile(file);
  host.getSourceFile = (file, version) => {
    if (texts.has(resolve(file)) || !parsed.has(file))
      parsed.set(file, getSourceFile(file, version));
    return parsed.get(file);
  };
  const program = ts.createProgram([...texts.keys()], options, host);
  let declarations = "";
  const errors = [...texts.keys()].flatMap((path) => {
    const file = program.getSourceFile(path)!;
    const found = [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
      ...program.emit(file, (_, text) => (declarations += text)).diagnostics,
    ];
    const lines = file.text.split("\n");
    return found.map(({ start = 0, messageText }) => {
      const line = lines[file.getLineAndCharacterOfPosition(start).line];
      return `${line?.trim()}\n${ts.flattenDiagnosticMessageText(messageText, "\n")}`;
    });
  });
  return { errors, declarations };
}

/** Returns a statement that must not compile. */
export const wrong = (statement: string): string => `// @ts-expect-error\n${statement}`;
