import { dig, items, objects, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { runConcurrently, settlesWithin } from "../probe-client/time.js";
import { requestWithRetries } from "./multi-round-trip.js";
import {
  evenSample,
  PROBE_CONCURRENCY,
  serverDeclares,
  stringMembers,
  type Probe,
  type ProbeContext,
} from "./probe.js";

const MAX_ITEMS = 40;
const HEAD_MS = 300;

const variablesOf = (template: string): string[] =>
  [...template.matchAll(/\{[+#./;?&]?(\w+)/g)].map(([, name = ""]) => name);

/**
 * Asks the server to complete an argument, since its value is likelier to be valid than a guess.
 */
async function suggestion(
  { client }: ProbeContext,
  ref: JsonRecord,
  name: string,
): Promise<string> {
  const { result } = await client.request("completion/complete", {
    ref,
    argument: { name, value: "" },
  });
  const [value] = items(dig(result, "completion", "values"));
  return typeof value === "string" ? value : "1";
}

/** Reads the listed resources, one from each template, and one that does not exist. */
export const readsProbe: Probe = {
  name: "reads",
  when: (context) => serverDeclares("resources")(context) || context.known.resources.length > 0,
  async run(context) {
    const { client, known, run } = context;
    const uris = evenSample(stringMembers(known.resources, "uri"), MAX_ITEMS, "resources", run);
    const templates = stringMembers(known.resourceTemplates, "uriTemplate");
    for (const template of evenSample(templates, MAX_ITEMS, "resource templates", run)) {
      const values = new Map<string, string>();
      for (const name of variablesOf(template).slice(0, 5)) {
        values.set(name, await suggestion(context, { type: "ref/resource", uri: template }, name));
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
    await client.request("resources/read", { uri: NONEXISTENT.uri });
    await runConcurrently(
      uris,
      PROBE_CONCURRENCY,
      async (uri) => run.isNearlyFull || requestWithRetries(client, "resources/read", { uri }),
    );
  },
};

/** Gets each prompt with its arguments and without, and one that does not exist. */
export const promptsProbe: Probe = {
  name: "prompts",
  when: (context) => serverDeclares("prompts")(context) || context.known.prompts.length > 0,
  async run(context) {
    const { client, known, run } = context;
    await client.request("prompts/get", { name: NONEXISTENT.name });
    await runConcurrently(
      evenSample(known.prompts, MAX_ITEMS, "prompts", run),
      PROBE_CONCURRENCY,
      async (prompt) => {
        const { name } = prompt;
        if (typeof name !== "string" || run.isNearlyFull) return;
        const declared = objects(prompt.arguments).slice(0, MAX_ITEMS);
        const values: [string, string][] = [];
        for (const argument of stringMembers(declared, "name")) {
          values.push([
            argument,
            await suggestion(context, { type: "ref/prompt", name }, argument),
          ]);
        }
        await requestWithRetries(client, "prompts/get", {
          name,
          arguments: Object.fromEntries(values),
        });
        const needed = declared.findLast(({ required }) => required === true);
        if (!needed) return;
        const others = values.filter(([argument]) => argument !== needed.name);
        await client.request("prompts/get", { name, arguments: Object.fromEntries(others) });
        await client.request("prompts/get", { name });
      },
    );
  },
};

/** Asks to complete an argument of a prompt that does not exist. */
export const unknownCompletionProbe: Probe = {
  name: "made-up completion",
  when: serverDeclares("completions"),
  run: (context) => suggestion(context, { type: "ref/prompt", name: NONEXISTENT.name }, "name"),
};

/** Opens two event streams, to reveal a server that sends the same message on both. */
export const eventStreamsProbe: Probe = {
  name: "event streams",
  when: ({ client }) => client.transport === "http" && !client.stateless,
  async run({ client: { http } }) {
    if (!http) return;
    // A server may delay the response's head until it has an event to send.
    const first = http.openEventStream();
    await settlesWithin(HEAD_MS, first.head);
    if (first.isEventStream) await settlesWithin(HEAD_MS, http.openEventStream().head);
  },
};

const urisToSubscribe = ({ known }: ProbeContext): string[] =>
  stringMembers(known.resources, "uri").slice(0, 3);

/**
 * Subscribes to changes. A stateless client opens subscriptions for all kinds and for single kinds.
 */
export const subscribeProbe: Probe = {
  name: "subscribe",
  when: (context) => context.client.stateless || serverDeclares("resources", "subscribe")(context),
  async run(context) {
    const { client, known } = context;
    const resourceSubscriptions = urisToSubscribe(context);
    if (!client.stateless) {
      for (const uri of resourceSubscriptions) await client.request("resources/subscribe", { uri });
      return;
    }
    const kinds = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const all = { ...kinds, resourceSubscriptions };
    const filters = [all, { toolsListChanged: true }, { promptsListChanged: true }, all];
    for (const [index, notifications] of filters.entries()) {
      const id = index % 2 ? `listen-${index}` : undefined;
      known.subscription = client.startRequest(
        client.buildRequest("subscriptions/listen", { notifications }, { id }),
      );
      const { error, timedOut } = await known.subscription.outcome;
      if (error || timedOut) return;
    }
  },
};

/** Ends a subscription. The changes that later probes cause must then not arrive on it. */
export const unsubscribeProbe: Probe = {
  name: "unsubscribe",
  when: subscribeProbe.when,
  async run(context) {
    const { client, known } = context;
    if (known.subscription) await client.cancel(known.subscription);
    else
      for (const uri of urisToSubscribe(context))
        await client.request("resources/unsubscribe", { uri });
    await client.roundTrip();
  },
};
