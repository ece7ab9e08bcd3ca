import type { Writable } from "node:stream";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import { awkwardPieces } from "../probe-client/bytes.js";
import { pause } from "../probe-client/time.js";

const BETWEEN_PIECES_MS = 10;

/** A place where a client finds the staged server. */
export interface Venue {
  /** What is appended to the client's command. */
  words: string[];
  close(): Promise<void>;
}

/** Begins to record a connection of the scene. */
export type OpenTape = () => ConnectionRecorder;

/** A function that writes texts one after the other, each whole or in pieces. */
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
