import type { Writable } from "node:stream";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import { awkwardPieces } from "../probe-client/bytes.js";
import { pause } from "../probe-client/time.js";

const BETWEEN_PIECES_MS = 10;

/** A transport on which a client can reach a mock server. */
export interface Venue {
  /** The arguments that are appended to the client's command. */
  words: string[];
  close(): Promise<void>;
}

/** A function that begins to record one connection of the scenario. */
export type OpenTape = () => ConnectionRecorder;

/** Returns a function that writes texts in order, each one whole or in small chunks. */
export function writerTo(output: Writable, inPieces = false): (text: string) => Promise<void> {
  let queue = Promise.resolve();
  const write = async (text: string): Promise<void> => {
    if (!inPieces) return void output.write(text);
    for (const piece of awkwardPieces(text)) {
      output.write(piece);
      await pause(BETWEEN_PIECES_MS);
    }
  };
  return (text) => (queue = queue.then(() => write(text)));
}
