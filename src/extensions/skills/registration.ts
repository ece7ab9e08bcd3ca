// Puts the skills of a folder on a server, and takes them off again.
import type { AccessOptions } from "../../primitives/context.js";
import type { Registration } from "../../primitives/registry.js";
import type { CacheHints } from "../../protocol/types.js";
import type { PluggableServer } from "../../session/server/plugin.js";
import { messageOf } from "../../util/text.js";
import { readSkillFolder } from "./folder.js";
import { SKILL_FILE } from "./protocol.js";
import { folderSource, skillsForServer, type SkillSet } from "./server.js";

/** How a folder of skills is served. */
export interface SkillsOptions<Locals = object> extends AccessOptions<Locals> {
  /** Comes before each skill's path in its URIs, such as "acme/billing". */
  prefix?: string;
  /** How long entries and files stay fresh. The default is not at all, and private. */
  cache?: CacheHints;
  /** With this, a skill that breaks the format or a limit is left out, and this is told why. */
  onInvalid?: (problem: string) => void;
}

/** A folder of skills that a server has. */
export interface SkillsRegistration extends Registration {
  /** Reads the folder again. If that fails, the skills stay as they were. */
  reload(): Promise<void>;
}

/** Registers each file as a resource, and the entries with the extension. It adds all or nothing. */
function register(server: PluggableServer, set: SkillSet, options: SkillsOptions): () => void {
  const { visible, scopes, cache } = options;
  const added: Registration[] = [];
  const undo = (): void => added.forEach((one) => one.remove());
  try {
    for (const { resource, contents } of set.files) {
      const { uri, ...described } = resource;
      if (server.registry.resources.entries.has(uri))
        throw new Error(`${uri} is already registered. Give these skills a prefix`);
      const resourceOptions = { ...described, visible, scopes, cache };
      added.push(server.registry.addResource(uri, resourceOptions, () => contents));
    }
    const { sources } = server.plug(skillsForServer);
    const source = folderSource(set, options);
    sources.add(source);
    added.push({ remove: () => void sources.delete(source) });
  } catch (error) {
    undo();
    throw error;
  }
  return undo;
}

/** Reads a folder, and serves its skills until they are removed. */
export async function registerSkills(
  server: PluggableServer,
  folder: string,
  options: SkillsOptions,
): Promise<SkillsRegistration> {
  let served: { set: SkillSet; undo(): void } | undefined;
  let isRemoved = false;
  let loading: Promise<unknown> = Promise.resolve();

  async function load(): Promise<void> {
    const { prefix, onInvalid } = options;
    const { set, problems } = await readSkillFolder(folder, prefix?.split("/") ?? []);
    if (problems.length > 0 && !onInvalid)
      throw new Error(
        `\n${problems.join("\n")}\nTo serve the others without these, give onInvalid`,
      );
    for (const problem of problems) onInvalid?.(problem);
    // A folder that starts out empty is likely the wrong one, but a later one may have been emptied.
    if (!served && set.skills.size + problems.length === 0)
      throw new Error(
        `no folder in it has a ${SKILL_FILE}. Those that begin with a dot are skipped`,
      );
    if (isRemoved) return;
    served?.undo();
    try {
      served = { set, undo: register(server, set, options) };
    } catch (error) {
      if (served) served.undo = register(server, served.set, options);
      throw error;
    }
  }

  // Each reading waits for the one before it, so that an older one never replaces a newer one.
  function reload(): Promise<void> {
    const loaded = loading.then(load).catch((cause: unknown) => {
      const reason = messageOf(cause)
        .replace(/^(?!\n)/, " ")
        .replace(/[^.?]$/, "$&.");
      throw new Error(`Cannot serve the skills in ${folder}:${reason}`, { cause });
    });
    loading = loaded.catch(() => {});
    return loaded;
  }

  await reload();
  return {
    reload,
    remove() {
      isRemoved = true;
      served?.undo();
    },
  };
}
