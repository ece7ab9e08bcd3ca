import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";

/** `${NAME}`, `${env:NAME}` or `${input:NAME}`, with an optional `:-default`, which may hold a variable. */
const VARIABLE =
  /\$\{(?:(env|input):([\w.()-]+)|([A-Za-z_]\w*))(?::-((?:[^{}]|(?<=\$)\{[^{}]*\})*))?\}/g;

/** Editors keep a project's file in a hidden folder such as `.vscode`. */
function workspaceOf(file: string): string {
  const folder = dirname(resolve(file));
  return basename(folder).startsWith(".") ? dirname(folder) : folder;
}

/** Fills in the variables of a value from `file`. Their values are never expanded in turn. */
export function expand(text: string, file: string, env: NodeJS.ProcessEnv): string {
  const builtIn = new Map([
    ["workspaceFolder", () => workspaceOf(file)],
    ["userHome", homedir],
    ["pathSeparator", () => sep],
  ]);
  return text.replace(
    VARIABLE,
    (_whole, source?: string, prefixed?: string, bare?: string, fallback?: string) => {
      const name = prefixed ?? bare ?? "";
      if (source === "input") {
        throw new Error(`uses \${input:${name}}, which an editor asks for. Use \${env:NAME}`);
      }
      const value = Object.hasOwn(env, name) ? env[name] : builtIn.get(name)?.();
      if (!value && fallback !== undefined) return expand(fallback, file, env);
      if (value !== undefined) return value;
      throw new Error(`needs the variable ${name}. Set it, or write \${${name}:-default}`);
    },
  );
}
