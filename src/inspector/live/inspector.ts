import type { Client, CompleteParams } from "../../client.js";
import { viewUriOf } from "../../extensions/apps/protocol.js";
import { hasOwnToken } from "../../host/logins.js";
import { requireToolEnabled } from "../../host/tool-filter.js";
import { expandTemplate } from "../../schema/uri-template.js";
import type { RequestOptions } from "../../session/client/options.js";
import type { Transcript } from "../../transcript/format.js";
import {
  dig,
  isRecord,
  objects,
  readJson,
  writeJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { secretsIn } from "../../transcript/redaction.js";
import { abortable } from "../../util/async.js";
import { quote } from "../../util/text.js";
import { listFirstFew } from "../explain/summary.js";
import { revisionsToSpeak } from "../pinned-revision.js";
import { OpenViews } from "./apps/open-views.js";
import type { PageAddress, SandboxServer } from "./apps/sandbox-server.js";
import { CallRunner } from "./call-runner.js";
import { CatalogueKeeper } from "./catalogue.js";
import { CheckRunner } from "./check-runner.js";
import { InspectorConnection } from "./connection.js";
import { OpenInputRequests } from "./input-requests.js";
import type { InspectedServer } from "./inspected-server.js";
import { LiveTranscript } from "./live-transcript.js";
import { InspectorLogin } from "./login.js";
import type { PageRequest, PageUpdate, PublishUpdate, WatchState } from "./page-protocol.js";
import { Reachability } from "./reachability.js";
import { schemaProblem } from "./validate.js";
import { defaultWatchPaths, watchFiles } from "./watch.js";

function stringField(action: JsonRecord, name: string): string {
  const value = action[name];
  if (typeof value !== "string") throw new Error(`This action needs "${name}", a string.`);
  return value;
}

function objectField(action: JsonRecord, name: string): JsonRecord {
  const value = action[name];
  if (!isRecord(value)) throw new Error(`This action needs "${name}", an object.`);
  return value;
}

/** Reads a resource again each time it changes, until the call is cancelled. */
async function follow(
  client: Client,
  uri: string,
  options: RequestOptions,
  show: (result: unknown) => void,
): Promise<never> {
  let changed = (): void => {};
  const stop = await client.subscribe(uri, () => changed());
  try {
    for (;;) {
      const change = new Promise<void>((resolve) => (changed = resolve));
      show(await client.readResource(uri, options));
      await abortable(change, options.signal);
    }
  } finally {
    await stop();
  }
}

/** The state and the actions behind the live page. It reaches only the server it was made for. */
export class Inspector {
  readonly #live: LiveTranscript;
  readonly #inputRequests: OpenInputRequests;
  readonly #calls: CallRunner;
  readonly #checker: CheckRunner;
  readonly #lists: CatalogueKeeper;
  readonly #connection: InspectorConnection;
  readonly #views: OpenViews;
  readonly #login: InspectorLogin | undefined;
  readonly #reachability: Reachability | undefined;
  #watch: WatchState | undefined;
  #watching: Promise<() => Promise<void>> | undefined;

  /** `maxBytes` is the memory that the conversation may take, and the history as much again. */
  constructor(
    private readonly server: InspectedServer,
    private readonly publish: PublishUpdate,
    maxBytes: number,
    sandboxes: SandboxServer,
  ) {
    const { target } = server;
    const secrets = secretsIn("url" in target ? target.headers : target.env);
    this.#live = new LiveTranscript(secrets, publish, maxBytes);
    const { recorder } = this.#live;
    if ("url" in target) {
      if (!hasOwnToken(target)) this.#login = new InspectorLogin(target.url, recorder, publish);
      this.#reachability = new Reachability(target.url, (problem) => this.#reached(problem));
    }
    this.#inputRequests = new OpenInputRequests(publish);
    this.#calls = new CallRunner(publish, maxBytes);
    this.#checker = new CheckRunner(server, publish, this.#login);
    this.#lists = new CatalogueKeeper(server, publish, (text) => recorder.redactor.url(text));
    this.#connection = new InspectorConnection({
      target,
      recorder,
      publish,
      whyOutdated: server.whyOutdated,
      lists: this.#lists,
      inputCallbacks: this.#inputRequests.callbacks(),
      login: this.#login,
      reachability: this.#reachability,
    });
    const [connection, lists] = [this.#connection, this.#lists];
    this.#views = new OpenViews({ connection, lists, recorder, sandboxes, publish });
  }

  /** The conversation so far. */
  get transcript(): Transcript {
    return this.#live.transcript;
  }

  /**
   * The whole state, for a page that has just opened. It comes in parts, because together they may
   * be longer than a string can be.
   */
  get snapshot(): PageUpdate[] {
    return [
      {
        connection: this.#connection.state,
        login: this.#login?.state,
        watch: this.#watch,
        check: this.#checker.state,
      },
      { catalogue: this.#lists.catalogue, changes: this.#lists.changes },
      ...this.#calls.all.map((call) => ({ call })),
      { inputRequests: this.#inputRequests.open },
      { explanation: this.#live.snapshot },
    ];
  }

  /** Begins to watch the server's files, if that is wanted, and then connects. */
  async start(revision: string | undefined): Promise<void> {
    const { target, watch } = this.server;
    if (watch && !("url" in target)) {
      const paths = watch.paths.length > 0 ? watch.paths : defaultWatchPaths(target);
      this.#watch = { paths };
      await (this.#watching = watchFiles(paths, {
        changed: (files) =>
          this.#restart(`${listFirstFew(files)} changed, so the server was restarted.`),
        failed: (error) => this.publish({ watch: (this.#watch = { paths, error }) }),
      }));
    }
    this.#connection.connect(revision);
  }

  /** Performs an action from the page. Most outcomes reach the page later, as updates. */
  async act(action: JsonRecord, page: PageAddress): Promise<unknown> {
    const { state } = this.#connection;
    switch (action.action) {
      case "connect": {
        const revision = action.revision ? stringField(action, "revision") : undefined;
        if (revision === state.pinned) return this.#restart("You reconnected.");
        revisionsToSpeak(revision);
        this.#cancelAll("Cancelled. You switched the revision.");
        return this.#connection.connect(revision);
      }
      case "call":
      case "read":
      case "prompt":
      case "follow":
        return this.#start({
          action: action.action,
          key: stringField(action, "key"),
          name: stringField(action, "name"),
          args: action.args === undefined ? undefined : objectField(action, "args"),
        });
      case "cancel":
        return this.#calls.cancel(Number(action.id));
      case "open-view":
        return this.#views.open(
          this.#calls.all.find(({ id }) => id === action.call),
          page,
        );
      case "view-traffic":
        return this.#views.report(Number(action.view), objects(action.messages));
      case "close-view":
        return this.#views.close(Number(action.view), stringField(action, "reason"));
      case "check":
        return this.#checker.start(objectField(action, "settings"), state.epoch);
      case "stop-check":
        return this.#checker.stop();
      case "answer":
        return this.#inputRequests.answer(Number(action.id), objectField(action, "answer"));
      case "validate":
        return schemaProblem(action.schema, action.value);
      case "complete":
        return this.#complete(action);
      case "logout":
        return this.#login?.logout().finally(() => this.#restart("You logged out."));
      default:
        throw new Error(`There is no action ${quote(action.action)}.`);
    }
  }

  /** Ends the connection, and whatever was under way on it. */
  async close(): Promise<void> {
    this.#reachability?.close();
    await (
      await this.#watching
    )?.();
    this.#cancelAll();
    await Promise.all([this.#connection.close(), this.#checker.stop()]);
  }

  #cancelAll(because?: string): void {
    this.#calls.cancelAll(because);
    this.#views.cancelRequests();
  }

  #restart(cause: string): void {
    this.#cancelAll(`Cancelled. ${cause}`);
    this.#connection.connect(this.#connection.state.pinned, cause);
  }

  /**
   * A server that comes back may be a new version, so it gets a new connection. That would cancel a
   * tool call which has outlasted the outage, and is then left to the user.
   */
  #reached(problem: string | undefined): void {
    const { status } = this.#connection.state;
    const isBusy = this.#calls.all.some(
      ({ running, request }) => running && request.action !== "follow",
    );
    if (problem || isBusy) this.#connection.markUnreachable(problem);
    else if (status === "unreachable" || status === "disconnected")
      this.#restart("The server came back.");
  }

  #start(request: PageRequest): number {
    const { action, name, args } = request;
    if (action === "call") requireToolEnabled(name, this.server.allows);
    const { client, state } = this.#connection;
    const uri = action === "read" && args ? expandTemplate(name, args) : name;
    const tool = this.#lists.catalogue?.tools.find((listed) => listed.name === name);
    // A command is made to be shared, so it is redacted as the transcript is.
    const { redactor } = this.#live.recorder;
    const safeArgs = readJson(redactor.text(writeJson(args ?? {})));
    const command = isRecord(safeArgs)
      ? this.server.commandFor?.(
          { ...request, name: redactor.url(uri), args: safeArgs },
          tool?.inputSchema,
          state.pinned,
        )
      : undefined;
    const viewUri = action === "call" && tool ? viewUriOf(tool) : undefined;
    const begun = { request, command, viewUri, epoch: state.epoch, revision: client.revision };
    return this.#calls.start(begun, (options, show) => {
      if (action === "call") return client.callTool(name, args, options);
      if (action === "read") return client.readResource(uri, options);
      if (action === "follow") return follow(client, uri, options, show);
      return client.getPrompt(name, args as Record<string, string>, options);
    });
  }

  async #complete(action: JsonRecord): Promise<unknown> {
    const ref = objectField(action, "ref") as CompleteParams["ref"];
    const argument = { name: stringField(action, "name"), value: stringField(action, "value") };
    const others = objectField(action, "others") as Record<string, string>;
    const context = Object.keys(others).length > 0 ? { context: { arguments: others } } : {};
    return dig(await this.#connection.client.complete({ ref, argument, ...context }), "values");
  }
}
