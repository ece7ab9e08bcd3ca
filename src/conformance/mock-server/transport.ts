import type { Writable } from "node:stream";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import { splitIntoTestChunks } from "../probe-client/bytes.js";
import { pause } from "../probe-client/time.js";

const BETWEEN_CHUNKS_MS = 10;

/** A transport on which a client can reach a mock server. */
export interface MockTransport {
  /** The arguments that are appended to the client's command. */
  args: string[];
  close(): Promise<void>;
}

/** A function that begins to record one connection of the scenario. */
export type OpenRecorder = () => ConnectionRecorder;

/** Returns a function that writes texts in order, each one whole or in small chunks. */
export function orderedWriter(output: Writable, inChunks = false): (text: string) => Promise<void> {
  let queue = Promise.resolve();
  const write = async (text: string): Promise<void> => {
    if (!inChunks) return void output.write(text);
    for (const chunk of splitIntoTestChunks(text)) {
      output.write(chunk);
      await pause(BETWEEN_CHUNKS_MS);
    }
  };
  return (text) => (queue = queue.then(() => write(text)));
}
