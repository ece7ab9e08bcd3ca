import { dig, items, objects, type JsonRecord } from "../../transcript/json.js";
import { MARKER, NONEXISTENT } from "../../transcript/nonexistent.js";
import { needsInput, requestWithRetries } from "./requests.js";
import {
  evenSample,
  forEachItem,
  PROBE_CONCURRENCY,
  serverDeclares,
  stringMembers,
  type Probe,
  type ProbeContext,
} from "./probe.js";

const MAX_ITEMS = 40;
const MAX_NEAR_MISSES = 3;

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

/** Sends a request through its retries, and takes note of it if it asks for input. */
async function send(context: ProbeContext, method: string, params: JsonRecord): Promise<void> {
  const [first] = await requestWithRetries(context.client, method, params);
  if (needsInput(first)) context.known.asking.push({ method, params, safe: true });
}

function expand(template: string, valueOf: (name: string) => string): string {
  return template.replace(/\{([+#./;?&]?)(\w*)[^{}]*\}/g, (_, mark: string, name: string) => {
    const value = encodeURIComponent(Buffer.from(valueOf(name)).toString());
    return /[#;?&]/.test(mark) ? "" : mark.replace("+", "") + value;
  });
}

/** Reads the listed resources, one from each template, and some that do not exist. */
export const readsProbe: Probe = {
  name: "reads",
  when: (context) => serverDeclares("resources")(context) || context.known.resources.length > 0,
  async run(context) {
    const { known, run } = context;
    const uris = evenSample(stringMembers(known.resources, "uri"), MAX_ITEMS, "resources", run);
    const templates = stringMembers(known.resourceTemplates, "uriTemplate");
    // A server may have other code for a missing resource whose URI looks like one of its own.
    const missing = [
      NONEXISTENT.uri,
      ...uris.slice(0, 1).map((uri) => `${uri}-${NONEXISTENT.name}`),
      ...templates.slice(0, MAX_NEAR_MISSES).map((one) => expand(one, () => NONEXISTENT.name)),
    ];
    for (const template of evenSample(templates, MAX_ITEMS, "resource templates", run)) {
      const values = new Map<string, string>();
      for (const name of variablesOf(template).slice(0, 5)) {
        values.set(name, await suggestion(context, { type: "ref/resource", uri: template }, name));
      }
      uris.push(expand(template, (name) => values.get(name) ?? "1"));
    }
    await forEachItem(context, [...missing, ...uris], PROBE_CONCURRENCY, (uri) =>
      send(context, "resources/read", { uri }),
    );
  },
};

async function getPrompt(
  context: ProbeContext,
  { name, arguments: listed }: JsonRecord,
): Promise<void> {
  if (typeof name !== "string") return;
  const declared = objects(listed).slice(0, MAX_ITEMS);
  const values: [string, string][] = [];
  for (const argument of stringMembers(declared, "name")) {
    values.push([argument, await suggestion(context, { type: "ref/prompt", name }, argument)]);
  }
  await send(context, "prompts/get", { name, arguments: Object.fromEntries(values) });
  const needed = declared.filter(({ required }) => required === true);
  const variants = new Set([needed[0], needed.at(-1)]);
  for (const left of needed.length > 0 ? variants : []) {
    const others = values.filter(([argument]) => argument !== left?.name);
    await context.client.request("prompts/get", { name, arguments: Object.fromEntries(others) });
  }
  if (needed.length > 0) await context.client.request("prompts/get", { name });
  if (values.length === 0) return;
  const empty = Object.fromEntries(values.map(([argument]) => [argument, ""]));
  await context.client.request("prompts/get", { name, arguments: empty });
}

/** Gets each prompt with its arguments, with empty ones and without, and one that does not exist. */
export const promptsProbe: Probe = {
  name: "prompts",
  when: (context) => serverDeclares("prompts")(context) || context.known.prompts.length > 0,
  async run(context) {
    const prompts = evenSample(context.known.prompts, MAX_ITEMS, "prompts", context.run);
    await forEachItem(context, [{ name: NONEXISTENT.name }, ...prompts], PROBE_CONCURRENCY, (one) =>
      getPrompt(context, one),
    );
  },
};

/** Asks to complete what does not exist: a prompt, an argument, and a value. */
export const unknownCompletionProbe: Probe = {
  name: "made-up completion",
  when: serverDeclares("completions"),
  async run(context) {
    await suggestion(context, { type: "ref/prompt", name: NONEXISTENT.name }, "name");
    const prompt = context.known.prompts.find((one) => objects(one.arguments).length > 0);
    if (!prompt) return;
    const ref = { type: "ref/prompt", name: prompt.name };
    await suggestion(context, ref, NONEXISTENT.name);
    const argument = { name: objects(prompt.arguments)[0]?.name, value: MARKER };
    await context.client.request("completion/complete", { ref, argument });
  },
};
