// Records what callers and the gateway say to each other. The reader of a transcript takes each
// connection in it for one client, and callers reuse each other's ids. So each session and each
// HTTP+SSE stream is recorded as a connection of its own, and so is each request that names neither.
// Only the retry of a multi round-trip request joins another: the request that was given its state.
import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { TranscriptFile } from "../../inspector/tap/file.js";
import { recordServed } from "../../inspector/tap/served.js";
import type { TrafficListener } from "../../session/transport.js";
import type { EntryData } from "../../transcript/format.js";
import { dig, readJson } from "../../transcript/json.js";
import { Recorder, type ConnectionRecorder } from "../../transcript/recorder.js";
import { BoundedMap } from "../../util/bounded-map.js";

/** How many sessions, and how many states, are remembered. The least recent are forgotten first. */
const REMEMBERED = 100_000;

/** A transcript that is being written. */
export interface CallerRecording {
  /** Begins to record the caller on stdio, and gives the `onTraffic` for `serveStdio`. */
  onStdioTraffic(): TrafficListener;
  /** Records a request and its response. It must be called before either has been touched. */
  watchHttp(request: IncomingMessage, response: ServerResponse): void;
  /** Why recording stopped, if it did. */
  readonly failure: Error | undefined;
}

const withoutSlash = (path: string): string => path.replace(/\/$/, "");

/** Gives a digest of a message's `requestState`, which may be long. It is empty if there is none. */
function stateIn(entry: EntryData, member: "params" | "result"): string {
  if (entry.kind !== "message" || !entry.text.includes('"requestState"')) return "";
  const state = dig(readJson(entry.text), member, "requestState");
  return typeof state === "string" ? createHash("sha256").update(state).digest("base64") : "";
}

/**
 * Starts a transcript, and throws if the file cannot be written. Over HTTP only the endpoint at
 * `path` is recorded, since other paths may carry secrets in forms that the redactor does not know.
 */
export function recordCallers(
  file: string,
  secrets: string[],
  warn: (text: string) => void,
  path = "/mcp",
): CallerRecording {
  const output = new TranscriptFile(file, warn);
  const recorder = new Recorder({ write: output.write, secrets });
  const paths = [withoutSlash(new URL(`http://host${path}`).pathname), "/sse"];
  const sessions = new BoundedMap<string, ConnectionRecorder>(REMEMBERED);
  const states = new BoundedMap<string, ConnectionRecorder>(REMEMBERED);

  /** Records a request that names no session. Its head waits until its body has shown its place. */
  function recorderByBody(target: string): ConnectionRecorder {
    let head: EntryData | undefined;
    let record: ConnectionRecorder | undefined;
    return (entry) => {
      if (!record) {
        if (!head) return void (head = entry);
        record = states.get(stateIn(entry, "params")) ?? recorder.open("http", target);
        record(head);
        head = undefined;
      }
      const given = stateIn(entry, "result");
      if (given) states.set(given, record);
      record(entry);
    };
  }

  function watchHttp(request: IncomingMessage, response: ServerResponse): void {
    const url = URL.parse(request.url ?? "/", `http://${request.headers.host}`);
    if (output.failure || !url || !paths.includes(withoutSlash(url.pathname))) return;
    const id = url.searchParams.get("sessionId") ?? String(request.headers["mcp-session-id"] ?? "");
    const known = sessions.get(id);
    if (known) sessions.set(id, known);
    const record = known ?? recorderByBody(url.origin + url.pathname);
    recordServed(request, response, {
      url: url.href,
      exchange: recorder.nextExchange(),
      record,
      onSession: (issued) => sessions.set(issued, record),
    });
  }

  return {
    onStdioTraffic() {
      const record = recorder.open("stdio");
      return (from, text) => record({ kind: "message", from, text });
    },
    watchHttp,
    get failure() {
      return output.failure;
    },
  };
}
