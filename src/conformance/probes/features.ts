import { dig, items, objects, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { pooled, within } from "../probe-client/time.js";
import { offers, spread, textsOf, WIDTH, type Bench, type Probe } from "./probe.js";
import { converse } from "./rounds.js";

const MOST = 40;
const HEAD_MS = 300;

const variablesOf = (template: string): string[] =>
  [...template.matchAll(/\{[+#./;?&]?(\w+)/g)].map(([, name = ""]) => name);

/**
 * Asks the server to complete an argument, since its value is likelier to be valid than a guess.
 */
async function suggestion({ caller }: Bench, ref: JsonRecord, name: string): Promise<string> {
  const { result } = await caller.ask("completion/complete", {
    ref,
    argument: { name, value: "" },
  });
  const [value] = items(dig(result, "completion", "values"));
  return typeof value === "string" ? value : "1";
}

/** Reads the listed resources, one from each template, and one that does not exist. */
export const reads: Probe = {
  name: "reads",
  when: (bench) => offers("resources")(bench) || bench.known.resources.length > 0,
  async run(bench) {
    const { caller, known, run } = bench;
    const uris = spread(textsOf(known.resources, "uri"), MOST, "resources", run);
    const templates = textsOf(known.resourceTemplates, "uriTemplate");
    for (const template of spread(templates, MOST, "resource templates", run)) {
      const values = new Map<string, string>();
      for (const name of variablesOf(template).slice(0, 5)) {
        values.set(name, await suggestion(bench, { type: "ref/resource", uri: template }, name));
      }
      const uri = template.replace(
        /\{([+#./;?&]?)(\w*)[^{}]*\}/g,
        (_, mark: string, name: string) => {
          const value = encodeURIComponent(Buffer.from(values.get(name) ?? "1").toString());
          return /[#;?&]/.test(mark) ? "" : mark.replace("+", "") + value;
        },
      );
      uris.push(uri);
    }
    await caller.ask("resources/read", { uri: MADE_UP.uri });
    await pooled(
      uris,
      WIDTH,
      async (uri) => run.full || converse(caller, "resources/read", { uri }),
    );
  },
};

/** Gets each prompt with its arguments and without, and one that does not exist. */
export const prompts: Probe = {
  name: "prompts",
  when: (bench) => offers("prompts")(bench) || bench.known.prompts.length > 0,
  async run(bench) {
    const { caller, known, run } = bench;
    await caller.ask("prompts/get", { name: MADE_UP.name });
    await pooled(spread(known.prompts, MOST, "prompts", run), WIDTH, async (prompt) => {
      const { name } = prompt;
      if (typeof name !== "string" || run.full) return;
      const declared = objects(prompt.arguments).slice(0, MOST);
      const values: [string, string][] = [];
      for (const argument of textsOf(declared, "name")) {
        values.push([argument, await suggestion(bench, { type: "ref/prompt", name }, argument)]);
      }
      await converse(caller, "prompts/get", { name, arguments: Object.fromEntries(values) });
      const needed = declared.findLast(({ required }) => required === true);
      if (!needed) return;
      const others = values.filter(([argument]) => argument !== needed.name);
      await caller.ask("prompts/get", { name, arguments: Object.fromEntries(others) });
      await caller.ask("prompts/get", { name });
    });
  },
};

/** Asks to complete an argument of a prompt that does not exist. */
export const madeUpCompletion: Probe = {
  name: "made-up completion",
  when: offers("completions"),
  run: (bench) => suggestion(bench, { type: "ref/prompt", name: MADE_UP.name }, "name"),
};

/** Opens two event streams, to reveal a server that sends the same message on both. */
export const eventStreams: Probe = {
  name: "event streams",
  when: ({ caller }) => caller.transport === "http" && !caller.stateless,
  async run({ caller: { web } }) {
    if (!web) return;
    // A server may delay the response's head until it has an event to send.
    const first = web.listen();
    await within(HEAD_MS, first.head);
    if (first.streams) await within(HEAD_MS, web.listen().head);
  },
};

const watched = ({ known }: Bench): string[] => textsOf(known.resources, "uri").slice(0, 3);

/**
 * Subscribes to changes. A stateless client opens subscriptions for all kinds and for single kinds.
 */
export const subscribe: Probe = {
  name: "subscribe",
  when: (bench) => bench.caller.stateless || offers("resources", "subscribe")(bench),
  async run(bench) {
    const { caller, known } = bench;
    const resourceSubscriptions = watched(bench);
    if (!caller.stateless) {
      for (const uri of resourceSubscriptions) await caller.ask("resources/subscribe", { uri });
      return;
    }
    const kinds = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const all = { ...kinds, resourceSubscriptions };
    const filters = [all, { toolsListChanged: true }, { promptsListChanged: true }, all];
    for (const [index, notifications] of filters.entries()) {
      const id = index % 2 ? `listen-${index}` : undefined;
      known.listening = caller.begin(
        caller.request("subscriptions/listen", { notifications }, { id }),
      );
      const { error, timedOut } = await known.listening.answer;
      if (error || timedOut) return;
    }
  },
};

/** Ends a subscription. The changes that later probes cause must then not arrive on it. */
export const unsubscribe: Probe = {
  name: "unsubscribe",
  when: subscribe.when,
  async run(bench) {
    const { caller, known } = bench;
    if (known.listening) await caller.cancel(known.listening);
    else for (const uri of watched(bench)) await caller.ask("resources/unsubscribe", { uri });
    await caller.fence();
  },
};
