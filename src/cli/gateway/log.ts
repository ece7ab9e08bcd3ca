// A gateway's stderr, which has its own lines and those of its servers.
import { printableLine } from "../../util/text.js";

/** A longer line is cut. */
export const LONGEST_LOG_LINE = 8192;
/** A host need not read stderr, so no more than this waits for it. */
const MOST_UNREAD = 1024 * 1024;

/** Makes the function that writes one line, with secrets and control characters taken out. */
export function gatewayLog(redact: (text: string) => string): (text: string) => void {
  const { stderr } = process;
  let dropped = 0;
  const tellOfDropped = (): void => {
    stderr.write(`tenon: ${dropped} lines were dropped here, as nobody was reading them.\n`);
    dropped = 0;
  };
  return (text) => {
    if (stderr.writableLength <= MOST_UNREAD)
      stderr.write(`${printableLine(redact(text), LONGEST_LOG_LINE)}\n`);
    else if (dropped++ === 0) stderr.once("drain", tellOfDropped);
  };
}
