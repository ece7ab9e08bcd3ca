// A command's standard output. No command ends well unless all that it wrote there has arrived.
import { fstatSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { messageOf } from "../util/text.js";

/** Node's own stream for a file takes a write that a full disk cut short for a whole one. */
function fileOutput(): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      try {
        writeFileSync(process.stdout.fd, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    },
  });
}

/** Where every command writes its output. */
export const output: Writable = fstatSync(process.stdout.fd).isFile()
  ? fileOutput()
  : process.stdout;

let failure: NodeJS.ErrnoException | undefined;
output.on("error", (error) => (failure ??= error));
// What goes to stderr is only a remark, and there is nowhere else to say that it was lost.
process.stderr.on("error", () => {});

/**
 * Waits until the output has been taken, however slow its reader, and rejects if some was lost. A
 * reader that leaves early, as `head` does, has had what it wanted, unless the output is `relayed`.
 */
export async function flushOutput({ relayed = false } = {}): Promise<void> {
  if (output.writableLength > 0) await new Promise((resolve) => output.write("", resolve));
  // A stream tells of an error only after the write that met it has returned.
  await new Promise(setImmediate);
  const readerLeft = failure?.code === "EPIPE" || failure?.code === "ECONNRESET";
  if (!failure || (readerLeft && !relayed)) return;
  const problem = `The command ran, but its output could not be written: ${messageOf(failure)}`;
  throw new Error(problem, { cause: failure });
}
