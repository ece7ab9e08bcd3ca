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
 * Follows symbolic links to the file itself. A path that does not exist is returned unchanged.
 * Lock and write the result: renaming onto a link would replace the link and leave its target
 * with the old content.
 */
export function followSymlinks(path: string): Promise<string> {
  return fileSystem()
    .realpath(path)
    .catch(() => path);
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
