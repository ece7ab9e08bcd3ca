// Reads and writes the commands' files. Reading has a size limit. Writing either finishes or
// throws, and a new file is never readable by more people than the file that it was made from.
import { closeSync, constants, createReadStream, fchmodSync, fstatSync } from "node:fs";
import { ftruncateSync, openSync, statSync, writeFileSync } from "node:fs";
import { mebibytes } from "../transcript/memory.js";
import { messageOf } from "../util/text.js";

const OWNER_ONLY = 0o600;
const OTHERS = 0o077;
const ALL_MAY_READ = 0o044;
const READ_BYTES = 1024 * 1024;

/**
 * Reads a file as text. A file over the limit is refused without being read, and a pipe is refused
 * as soon as it passes the limit. `name` is what error messages call the file.
 */
export async function readTextWithin(path: string, maxBytes: number, name = path): Promise<string> {
  const checkSize = (size: number): void => {
    if (size > maxBytes) throw new Error(`It is too large: the limit is ${mebibytes(maxBytes)}.`);
  };
  try {
    checkSize(statSync(path).size);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of createReadStream(path, { highWaterMark: READ_BYTES })) {
      checkSize((size += (chunk as Buffer).length));
      chunks.push(chunk as Buffer);
    }
    return Buffer.concat(chunks).toString();
  } catch (cause) {
    throw new Error(`Cannot read ${name}: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Opens a file for writing, and empties it. A private file becomes readable only by its owner, even
 * if it already existed with wider permissions.
 */
export function openToWrite(path: string, isPrivate: boolean): number {
  const file = openSync(
    path,
    constants.O_WRONLY | constants.O_CREAT,
    isPrivate ? OWNER_ONLY : 0o666,
  );
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) return file;
    if (isPrivate && stats.mode & OTHERS) fchmodSync(file, stats.mode & OWNER_ONLY);
    ftruncateSync(file);
    return file;
  } catch (error) {
    closeSync(file);
    throw error;
  }
}

/** Decides who may read a written file. */
export interface OutputFileOptions {
  /** The file that the content was made from. It is never overwritten. */
  source?: string;
  isPrivate?: boolean;
}

/** Writes a file synchronously, so that no signal handler can run while it is half written. */
export function writeOutputFile(
  path: string,
  parts: Iterable<string>,
  options: OutputFileOptions = {},
): void {
  try {
    const source = options.source === undefined ? undefined : statSync(options.source);
    const existing = statSync(path, { throwIfNoEntry: false });
    if (source?.isFile() && source.dev === existing?.dev && source.ino === existing.ino)
      throw new Error("That would overwrite the transcript.");
    // The new file may get another group, so a source counts as private unless all can read it.
    const isShared = !source || (source.mode & ALL_MAY_READ) === ALL_MAY_READ;
    const file = openToWrite(path, options.isPrivate || !isShared);
    try {
      for (const part of parts) writeFileSync(file, Buffer.from(part));
    } finally {
      closeSync(file);
    }
  } catch (cause) {
    throw new Error(`Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
