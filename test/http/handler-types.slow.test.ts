import ts from "typescript";
import { expect, test } from "vitest";

test("the handlers fit each framework's types, and mistakes do not compile", () => {
  const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
  const file = "test/http/handler-types.ts";
  const program = ts.createProgram([file], options);
  const problems = ts.getPreEmitDiagnostics(program, program.getSourceFile(file));
  expect(ts.formatDiagnostics(problems, ts.createCompilerHost(options))).toBe("");
});
