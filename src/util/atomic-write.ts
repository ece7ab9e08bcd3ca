// Replaces a file in one step. The new text is written to a temporary file in the same folder,
// flushed to disk, and then renamed over the old file. A reader therefore sees either the whole old
// file or the whole new one, and so does the next run after a crash.

/**
 * Returns Node's file system module. It is loaded on use and not imported, because
 * `mcp-tenon/auth` must also load on runtimes that have no file system.
 */
export function fileSystem(): typeof import("node:fs/promises") {
  return process.getBuiltinModule("node:fs/promises");
}

/**
 * Follows symbolic links to the file itself, or to where it will be if it does not exist yet.
 * Lock and write the result: renaming onto a link would replace the link and leave its target
 * with the old content.
 */
export async function followSymlinks(path: string): Promise<string> {
  const { readlink, realpath } = fileSystem();
  const { dirname, isAbsolute } = process.getBuiltinModule("node:path");
  try {
    return await realpath(path);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const target = isMissing && (await readlink(path).catch(() => undefined));
    if (!target) return path;
    // The path is not normalized, since only the system knows where ".." leads after a link.
    return followSymlinks(isAbsolute(target) ? target : `${dirname(path)}/${target}`);
  }
}

/**
 * Creates or replaces the file at `path`, which should come from `followSymlinks`. The new file is
 * created with `mode`, or by default with the mode of the file that it replaces.
 */
export async function writeFileAtomically(
  path: string,
  text: string,
  mode?: number,
): Promise<void> {
  const { open, rename, rm, stat } = fileSystem();
  mode ??= (await stat(path).catch(() => undefined))?.mode;
  const temporary = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    const file = await open(temporary, "wx", mode);
    try {
      // The umask may have narrowed the mode. Some file systems have no modes to set.
      if (mode !== undefined) await file.chmod(mode).catch(() => {});
      await file.writeFile(text);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } finally {
    // A failure to clean up must not hide the error that made the write fail.
    await rm(temporary, { force: true }).catch(() => {});
  }
}
