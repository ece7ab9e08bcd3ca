// A server may show its links to views, and the tools that only views call, to no client but one
// that declares MCP Apps. So these probes list the tools again, as such a client.
import { dig, members, type JsonRecord } from "../../transcript/json.js";
import { LIST_METHODS } from "../../transcript/revisions.js";
import { hasUiMetadata, UI_EXTENSION_ID, UI_RESOURCE_TYPE, viewLinksOf } from "../app-metadata.js";
import type { ProbeClient } from "../probe-client/client.js";
import { fetchPages, listsProbe } from "./lists.js";
import { evenSample, serverDeclares, type Probe, type ProbeContext } from "./probe.js";
import { callThrough, declining, quickTools, requestWithRetries } from "./requests.js";
import { callablesAmong } from "./tools.js";

const [TOOLS, , RESOURCES] = LIST_METHODS;
const MAX_VIEWS = 40;

/** Runs `work` with a client that declares the extension, and with the tools that it is shown. */
async function asHostOfViews(
  context: ProbeContext,
  work?: (host: ProbeClient, tools: JsonRecord[]) => Promise<void>,
): Promise<void> {
  const { client, known, run } = context;
  const { capabilities } = client;
  const extensions = {
    ...Object.fromEntries(members(dig(capabilities, "extensions"))),
    [UI_EXTENSION_ID]: { mimeTypes: [UI_RESOURCE_TYPE] },
  };
  const declared = { ...capabilities, extensions };
  const host = client.stateless ? client : await context.openAnother(declared);
  if (!host) {
    if (known.tools.some(hasUiMetadata))
      run.notes.add("The server took no second client, so MCP Apps was not declared to it.");
    return work?.(client, known.tools);
  }
  host.capabilities = declared;
  try {
    const { found } = await fetchPages(host, run, TOOLS);
    const names = new Set(known.tools.map(({ name }) => name));
    run.calls.learn(found.filter(({ name }) => !names.has(name)));
    await work?.(host, found);
  } finally {
    if (host === client) client.capabilities = capabilities;
    else await host.close();
  }
}

/** Looks among the tools of views for one that the user named, and that no other list has. */
export const namedAppToolsProbe: Probe = {
  name: listsProbe.name,
  when: (context) => context.run.calls.unmatched.length > 0 && serverDeclares("tools")(context),
  async run(context) {
    await asHostOfViews(context);
    // The rules judge a call by the latest list on its connection.
    if (context.client.stateless) await fetchPages(context.client, context.run, TOOLS);
  },
};

/** Reads each view that a tool links to, and calls once each tool of a view that may be called. */
export const viewsProbe: Probe = {
  name: "views",
  when: (context) => context.isNewestOfEra && serverDeclares("tools")(context),
  run: (context) =>
    asHostOfViews(context, async (host, tools) => {
      const { client, known, run } = context;
      const mayGoOn = (): boolean => client.receiver.alive && !run.isNearlyFull;
      const links = [...new Set(tools.flatMap(viewLinksOf))];
      if (links.length > 0 && serverDeclares("resources")(context))
        await fetchPages(host, run, RESOURCES);
      // A server may fetch a link of another scheme for its client, and that breaks a rule anyway.
      const views = links.filter((uri) => uri.startsWith("ui://"));
      for (const uri of evenSample(views, MAX_VIEWS, "views", run))
        if (mayGoOn()) await requestWithRetries(host, "resources/read", { uri });

      // A tool that has been slow or has stopped the server is not called again.
      const spared = new Set(known.tools.map(({ name }) => name));
      for (const { name } of quickTools(context)) spared.delete(name);
      const ofViews = tools.filter((tool) => hasUiMetadata(tool) && !spared.has(tool.name));
      await declining({ client: host }, async () => {
        for (const callable of callablesAmong(ofViews, run))
          if (mayGoOn()) await callThrough(host, callable);
      });
    }),
};
