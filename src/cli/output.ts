// A command's standard output. A command succeeds only if all that it wrote there has arrived.
import { fstatSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { messageOf } from "../util/text.js";

/**
 * Makes a stream for a file, since Node's own does not notice when a full disk cuts a write short.
 */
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
// Errors on stderr are ignored: it carries no results, and there is nowhere else to report them.
process.stderr.on("error", () => {});

/**
 * Waits until the reader has taken all the output, however slow it is, and rejects if any was lost.
 * A reader that leaves early, as `head` does, is not a failure unless the output is `relayed`
 * protocol traffic.
 */
export async function flushOutput({ relayed = false } = {}): Promise<void> {
  if (output.writableLength > 0) await new Promise((resolve) => output.write("", resolve));
  // A stream emits an error only after the write that caused it has returned.
  await new Promise(setImmediate);
  const readerLeft = failure?.code === "EPIPE" || failure?.code === "ECONNRESET";
  if (!failure || (readerLeft && !relayed)) return;
  const problem = `The command ran, but its output could not be written: ${messageOf(failure)}`;
  throw new Error(problem, { cause: failure });
}
