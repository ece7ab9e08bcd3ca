// Which project a configuration file belongs to. A file of the user's own belongs to none.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";

/** Variables, as `process.env` holds them. */
export type EnvVariables = Readonly<Record<string, string | undefined>>;

/** Where programs keep their settings, on any system and under any user's name. */
const SETTINGS_FOLDER =
  /^\/etc\/|\/(\.config|AppData\/Roaming|Application Support|ProgramData|User\/(globalStorage|profiles))\/|\/User\/$/;
const HOME_FOLDER = /^(\/root|\/home\/[^/]+|([A-Za-z]:|\/mnt\/[a-z])?\/Users\/[^/]+)$/;
const SETTINGS_VARIABLES = ["XDG_CONFIG_HOME", "APPDATA", "COPILOT_HOME", "CLAUDE_CONFIG_DIR"];

function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return resolve(path);
  }
}

/** The way down from a folder to a path, or nothing if the path is not in it. */
function relativeWithin(folder: string, path: string): string | undefined {
  const relativePath = relative(realPath(folder), realPath(path));
  return relativePath.split(sep)[0] === ".." || isAbsolute(relativePath) ? undefined : relativePath;
}

/** The user's home folder. */
export function homeOf(env: EnvVariables): string {
  return env.HOME || env.USERPROFILE || homedir();
}

/** The project of a file. Editors keep a project's file in a hidden folder such as `.vscode`. */
export function workspaceOf(file: string, env: EnvVariables): string | undefined {
  const folder = dirname(resolve(file));
  const isHidden = basename(folder).startsWith(".");
  const workspace = isHidden ? dirname(folder) : folder;
  const homes = [homedir(), homeOf(env), env.GEMINI_CLI_HOME || homedir()];
  if (homes.some((home) => relativeWithin(workspace, home) !== undefined)) return undefined;
  const slashed = workspace.replaceAll(sep, "/");
  if (isHidden) return HOME_FOLDER.test(slashed) ? undefined : workspace;
  // Only a project has this name, and a project may lie anywhere.
  if (basename(file) === ".mcp.json") return workspace;
  const isSettings =
    SETTINGS_FOLDER.test(`${slashed}/`) ||
    homes.some((home) => relativeWithin(home, folder)?.startsWith(".")) ||
    SETTINGS_VARIABLES.some((name) => env[name] && relativeWithin(env[name], folder) !== undefined);
  return isSettings ? undefined : workspace;
}

/** Whether a file lies in the home folder itself, where a relative path has one plain meaning. */
export function isDirectlyInHome(file: string, env: EnvVariables): boolean {
  return [homedir(), homeOf(env)].some(
    (home) => relativeWithin(home, dirname(resolve(file))) === "",
  );
}
