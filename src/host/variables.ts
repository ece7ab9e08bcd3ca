import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";

/** `${NAME}` or `${SOURCE:NAME}`, with an optional `:-default`, which may hold a variable. */
const VARIABLE =
  /\$\{(?:(env|input|config|command|workspaceFolder|file):(?!-)([\w.()~/-]+)|([A-Za-z_]\w*|\/))(?::-((?:[^{}]|(?<=\$)\{[^{}]*\})*))?\}/g;

/** Editors keep a project's file in a hidden folder such as `.vscode`. */
export function workspaceOf(file: string): string {
  const folder = dirname(resolve(file));
  return basename(folder).startsWith(".") ? dirname(folder) : folder;
}

/** Gemini CLI reads `$NAME` as a variable, and keeps it if there is none. To other hosts it is text. */
function withBraces(text: string, file: string, env: NodeJS.ProcessEnv): string {
  if (basename(dirname(resolve(file))) !== ".gemini") return text;
  return text.replace(/\$([A-Za-z_]\w*)/g, (whole, name: string) =>
    Object.hasOwn(env, name) && env[name] !== undefined ? `\${${name}}` : whole,
  );
}

/** Fills in the variables of a value from `file`. Their values are never expanded in turn. */
export function expand(text: string, file: string, env: NodeJS.ProcessEnv): string {
  const builtIn = new Map([
    ["workspaceFolder", () => workspaceOf(file)],
    ["workspaceFolderBasename", () => basename(workspaceOf(file))],
    ["userHome", homedir],
    ["pathSeparator", () => sep],
    ["/", () => sep],
  ]);
  return withBraces(text, file, env).replace(
    VARIABLE,
    (_whole, source = "env", prefixed?: string, bare?: string, fallback?: string) => {
      const name = prefixed ?? bare ?? "";
      if (source !== "env") {
        throw new Error(`uses \${${source}:${name}}, which only an editor knows. Use \${env:NAME}`);
      }
      const value = Object.hasOwn(env, name) ? env[name] : builtIn.get(name)?.();
      if (!value && fallback !== undefined) return expand(fallback, file, env);
      if (value !== undefined) return value;
      throw new Error(`needs the variable ${name}. Set it, or write \${${name}:-default}`);
    },
  );
}
