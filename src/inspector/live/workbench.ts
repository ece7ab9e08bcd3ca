import type { Client, CompleteParams } from "../../client.js";
import { expandTemplate } from "../../schema/uri-template.js";
import type { RequestOptions } from "../../session/client/options.js";
import type { Transcript } from "../../transcript/format.js";
import { dig, isRecord, type JsonRecord } from "../../transcript/json.js";
import { secretsIn } from "../../transcript/redaction.js";
import { abortable } from "../../util/async.js";
import { quote } from "../../util/text.js";
import { validateTool, type ToolFilter } from "../tool-filter.js";
import { Asking } from "./asking.js";
import { Calls } from "./calls.js";
import { Checking } from "./checking.js";
import type { Update } from "./events.js";
import { Chronicle } from "./live-transcript.js";
import { Session, type Subject } from "./session.js";

function text(action: JsonRecord, name: string): string {
  const value = action[name];
  if (typeof value !== "string") throw new Error(`This action needs "${name}", a string.`);
  return value;
}

function object(action: JsonRecord, name: string): JsonRecord {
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
export class Workbench {
  /** The server's command or URL, without its credentials. */
  readonly title: string;
  readonly #chronicle: Chronicle;
  readonly #asking: Asking;
  readonly #calls: Calls;
  readonly #checking: Checking;
  readonly #session: Session;

  constructor(
    subject: Subject,
    publish: (update: Update) => void,
    private readonly allows?: ToolFilter,
  ) {
    const secrets = secretsIn("url" in subject ? subject.headers : subject.env);
    this.#chronicle = new Chronicle(secrets, publish);
    this.#asking = new Asking(publish);
    this.#calls = new Calls(publish);
    this.#checking = new Checking(subject, publish, allows);
    const { recorder } = this.#chronicle;
    this.#session = new Session(subject, recorder, this.#asking.callbacks(), publish, allows);
    const words = "url" in subject ? [subject.url] : [subject.command, ...(subject.args ?? [])];
    this.title = recorder.redactor.words(words).join(" ");
  }

  /** The conversation so far. */
  get transcript(): Transcript {
    return this.#chronicle.transcript;
  }

  /** The whole state, for a page that has just opened. */
  get everything(): Update {
    return {
      link: this.#session.link,
      catalogue: this.#session.catalogue,
      calls: this.#calls.all,
      questions: this.#asking.open,
      check: this.#checking.state,
      story: this.#chronicle.whole,
    };
  }

  /** Performs an action from the page. Most outcomes reach the page later, as updates. */
  async act(action: JsonRecord): Promise<unknown> {
    switch (action.action) {
      case "connect":
        this.#calls.cancelAll();
        return this.#session.connect(action.revision ? text(action, "revision") : undefined);
      case "call":
      case "read":
      case "prompt":
      case "follow":
        return this.#start(action);
      case "cancel":
        return this.#calls.cancel(text(action, "key"));
      case "check":
        return this.#checking.start(this.#session.link.pinned);
      case "answer":
        return this.#asking.answer(Number(action.id), object(action, "answer"));
      case "complete": {
        const { client } = this.#session;
        const ref = object(action, "ref") as CompleteParams["ref"];
        const argument = { name: text(action, "name"), value: text(action, "value") };
        return dig(await client.complete({ ref, argument }), "values");
      }
      default:
        throw new Error(`There is no action ${quote(action.action)}.`);
    }
  }

  /** Ends the connection, and whatever was under way on it. */
  async close(): Promise<void> {
    this.#calls.cancelAll();
    await Promise.all([this.#session.close(), this.#checking.close()]);
  }

  #start(action: JsonRecord): void {
    const name = text(action, "name");
    if (action.action === "call") validateTool(name, this.allows);
    const { client } = this.#session;
    const args = action.args === undefined ? undefined : object(action, "args");
    const uri = action.action === "read" && args ? expandTemplate(name, args) : name;
    this.#calls.start(text(action, "key"), action.action === "call", (options, show) => {
      if (action.action === "call") return client.callTool(name, args, options);
      if (action.action === "read") return client.readResource(uri, options);
      if (action.action === "follow") return follow(client, uri, options, show);
      return client.getPrompt(name, args as Record<string, string>, options);
    });
  }
}
