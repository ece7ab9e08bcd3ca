import { Client, type ClientOptions } from "../../client.js";
import { withApps } from "../../extensions/apps/protocol.js";
import { REVISIONS } from "../../protocol/revisions.js";
import { LISTS, type ListKind } from "../../protocol/types.js";
import type { TrafficListener } from "../../session/transport.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { tellingStderr } from "../../transcript/stderr.js";
import type { HttpTarget } from "../../transports/http/client/target.js";
import { HttpTransport } from "../../transports/http/client/transport.js";
import { stdioTransport } from "../../transports/stdio/client.js";
import { nodeAdapter } from "../../util/http/node-adapter.js";
import { messageOf, STDERR_MARK } from "../../util/text.js";
import { revisionsToSpeak } from "../pinned-revision.js";
import { stderrRecorder } from "../tap/stream-recorders.js";
import { ToolPages, type CatalogueKeeper, type ListedConnection } from "./catalogue.js";
import type { InspectedServer, InspectorTarget } from "./inspected-server.js";
import type { InspectorLogin } from "./login.js";
import type { InspectorConnectionState, PublishUpdate } from "./page-protocol.js";
import type { Reachability } from "./reachability.js";
import { recordingAdapter } from "./record-http.js";
import { whyRevisionFailsConnection } from "./revision-causes.js";

/** What a connection works with. */
interface ConnectionParts {
  target: InspectorTarget;
  recorder: Recorder;
  lists: CatalogueKeeper;
  inputCallbacks: ClientOptions;
  publish: PublishUpdate;
  whyOutdated: InspectedServer["whyOutdated"];
  login?: InspectorLogin;
  reachability?: Reachability;
}

/** Shortens the error of a server that has exited, to the lines of its stderr that tell why. */
function exitCause(message: string): string | undefined {
  const [exit, stderr] = message.split(`${STDERR_MARK}\n`);
  const telling = stderr && tellingStderr(stderr.split("\n"));
  return telling && `${exit} It wrote: ${telling}`;
}

/** The inspector's connection to its server. */
export class InspectorConnection {
  state: InspectorConnectionState = {
    status: "connecting",
    epoch: 0,
    revisions: REVISIONS.map(({ revision }) => revision),
  };
  /** Records an entry under the latest attempt to connect. */
  record: ConnectionRecorder = () => {};
  #client: Client | undefined;
  #listAgain: ((kinds: readonly ListKind[], because: string) => unknown) | undefined;
  #attempt = new AbortController();
  #settled: Promise<void> = Promise.resolve();

  constructor(private readonly parts: ConnectionParts) {}

  /** The connected client. Reading this throws if there is none. */
  get client(): Client {
    if (this.#client) return this.#client;
    const isConnecting = this.state.status === "connecting";
    const advice = isConnecting ? " yet. Try again in a moment." : ". Try Reconnect.";
    throw new Error(`The server is not connected${advice}`);
  }

  /**
   * Connects again, under the pinned revision or else the newest that both sides speak. With a
   * `cause`, the new lists are compared with the old.
   */
  connect(pinned: string | undefined, cause?: string): void {
    const revisions = revisionsToSpeak(pinned);
    const closed = this.close();
    const { signal } = (this.#attempt = new AbortController());
    const { epoch, revisions: choices } = this.state;
    const warning = this.parts.whyOutdated?.();
    this.#setState({ status: "connecting", epoch: epoch + 1, revisions: choices, pinned, warning });
    this.#settled = closed.then(() => this.#open({ revisions, signal }, signal, cause));
  }

  /** Marks a connected server as unreachable. Without a problem, it is back, and is listed again. */
  markUnreachable(problem: string | undefined): void {
    if (!this.#client) return;
    const error = problem && `The server cannot be reached. ${this.#redact(problem)}`;
    this.#setState({ ...this.state, status: error ? "unreachable" : "connected", error });
    if (!error) this.#listAgain?.(LISTS, "The server came back.");
  }

  /** Ends the connection, or the attempt to connect. */
  async close(): Promise<void> {
    this.#attempt.abort();
    const client = this.#client;
    this.#client = undefined;
    await Promise.all([client?.close(), this.#settled]);
  }

  async #open(options: ClientOptions, signal: AbortSignal, cause?: string): Promise<void> {
    if (signal.aborted) return;
    const { target, recorder, inputCallbacks, lists } = this.parts;
    const record =
      "url" in target
        ? recorder.open("http", target.url)
        : recorder.open("stdio", [target.command, ...(target.args ?? [])]);
    this.record = record;
    const stderr = stderrRecorder(record);
    const hangUp = (): void => record({ kind: "end", from: "client" });
    if (!("url" in target)) signal.addEventListener("abort", hangUp);
    const lost = (error: unknown): void => {
      stderr.end();
      if (signal.aborted) return;
      signal.removeEventListener("abort", hangUp);
      this.#lose(error, record);
    };

    // Lists are fetched one after another. However many changes are announced during a fetch, they
    // cause only one more fetch after it.
    const stale = new Set<ListKind>();
    let source: ListedConnection | undefined;
    let isListing = true;
    let staleBecause = "";
    const listStale = async (): Promise<void> => {
      isListing = true;
      while (source && stale.size > 0) {
        const kinds = [...stale];
        stale.clear();
        await lists.list(source, kinds, staleBecause);
      }
      isListing = false;
    };
    const listAgain = (kinds: readonly ListKind[], because: string): unknown => {
      staleBecause = because;
      for (const kind of kinds) stale.add(kind);
      return !isListing && listStale();
    };
    const toolPages = new ToolPages();
    const onTraffic: TrafficListener = (from, text) => {
      if (!("url" in target)) record({ kind: "message", from, text });
      toolPages.onTraffic(from, text);
    };
    try {
      const onStderr = (text: string): void => stderr.push(Buffer.from(text));
      const transport =
        "url" in target
          ? this.#httpTransport(target, record)
          : stdioTransport({ ...target, onStderr });
      const client = await Client.connect(transport, {
        ...inputCallbacks,
        ...options,
        name: "tenon-inspect",
        capabilities: withApps(inputCallbacks.capabilities),
        logLevel: "debug",
        onTraffic,
        onClose: lost,
        onWarning: (text) => record({ kind: "note", text }),
        onListChanged: (kind) => listAgain([kind], "The server announced a change."),
      });
      if (signal.aborted) return await client.close();
      this.#client = client;
      this.#listAgain = listAgain;
      this.#setState({ ...this.state, status: "connected", revision: client.revision });
      const isCurrent = (): boolean => client === this.#client;
      source = { client, epoch: this.state.epoch, toolPages, isCurrent };
      await lists.list(source, LISTS, cause);
      await listStale();
    } catch (error) {
      lost(error);
      await source?.client.close();
    }
  }

  #httpTransport(target: HttpTarget, record: ConnectionRecorder): HttpTransport {
    const { recorder, login, reachability } = this.parts;
    const adapter = recordingAdapter(nodeAdapter(), recorder, record);
    const auth = login?.credentials(record);
    return new HttpTransport({ ...target, auth }, reachability?.observing(adapter) ?? adapter);
  }

  #lose(error: unknown, record: ConnectionRecorder): void {
    const { state } = this;
    const details = this.#redact(messageOf(error));
    const refusal = this.#client ? undefined : whyRevisionFailsConnection(state.pinned, error);
    const cause = refusal ?? exitCause(details);
    this.#client = undefined;
    // After a refusal, nothing has broken: it is the client that leaves.
    if (!refusal) record({ kind: "end", from: "server", error: messageOf(error) });
    else if (!("url" in this.parts.target)) record({ kind: "end", from: "client" });
    const told = cause ? { error: cause, details } : { error: details };
    this.#setState({ ...state, status: "disconnected", ...told });
  }

  #redact(text: string): string {
    return this.parts.recorder.redactor.url(text);
  }

  #setState(state: InspectorConnectionState): void {
    this.state = state;
    this.parts.publish({ connection: state });
  }
}
