import type { JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { META } from "../../transcript/revisions.js";
import { bearerChallenge, WELL_KNOWN } from "../challenge.js";
import { markedIn, mirroredValues, wrap } from "../mirrored.js";
import type { Caller } from "../probe-client/caller.js";
import type { HeaderChanges } from "../probe-client/link.js";
import { sampleOf } from "../probe-client/samples.js";
import { pause, within } from "../probe-client/time.js";
import type { Visit } from "../probe-client/visit.js";
import { initialize } from "./opening.js";
import { textsOf, type Bench, type Probe } from "./probe.js";

const GLANCE_MS = 300;
const REPLAY_MS = 100;
const FOREIGN = `https://${MADE_UP.domain}`;

const inSession = ({ caller }: Bench): boolean => caller.transport === "http" && !caller.stateless;
const statelessHttp = ({ caller }: Bench): boolean =>
  caller.transport === "http" && caller.stateless;

/** Waits for the head of a response, and then aborts the exchange. */
async function glance(visit: Visit | undefined, ms: number): Promise<void> {
  if (visit) await within(ms, visit.head);
  visit?.abort();
}

/** Sends the first request of a connection, in either era. */
async function knock(caller: Caller, headers: HeaderChanges): Promise<Visit | undefined> {
  const { revision, patience, web } = caller;
  if (caller.transport === "sse") {
    const stream = web?.listen(headers);
    await glance(stream, patience.ms);
    return stream;
  }
  const answer = caller.stateless
    ? caller.fence({ headers })
    : initialize(caller, revision, patience, { headers });
  return (await answer).visit;
}

/** Runs `work` with a client on a new connection, and then closes it. */
async function asStranger(
  { caller, run }: Bench,
  work: (stranger: Caller) => Promise<unknown>,
): Promise<void> {
  const stranger = await run.connect(caller.revision);
  await work(stranger);
  await stranger.close();
}

const foreignOrigin: Probe = {
  name: "foreign origin",
  when: ({ caller }) => caller.web,
  async run(bench) {
    const { caller } = bench;
    await asStranger(bench, (stranger) => knock(stranger, { origin: FOREIGN }));
    await caller.fence({ headers: { origin: FOREIGN } });
    // A host name that only starts like the server's own is still a foreign origin.
    await caller.fence({ headers: { origin: `http://localhost.${MADE_UP.domain}` } });
    if (inSession(bench))
      await glance(caller.web?.listen({ origin: FOREIGN }), caller.patience.ms / 10);
  },
};

const versionHeader: Probe = {
  name: "version header",
  when: (bench) => inSession(bench) && bench.caller.revision >= "2025-06-18",
  async run({ caller }) {
    for (const version of [MADE_UP.ancientVersion, MADE_UP.name, undefined]) {
      await caller.fence({ headers: { "mcp-protocol-version": version } });
    }
  },
};

const resumption: Probe = {
  name: "resumption",
  when: inSession,
  async run({ caller }) {
    const [id] = (await caller.fence()).visit?.eventIds ?? [];
    if (id === undefined) return;
    // This response belongs to another stream, so the server must not replay it.
    await caller.fence();
    const resumed = caller.web?.listen({ "last-event-id": id });
    if (resumed) await within(GLANCE_MS, resumed.head);
    await pause(REPLAY_MS);
    resumed?.abort();
  },
};

/** Builds requests whose name or arguments have to be mirrored in headers. */
function namedRequests({ known }: Bench): [method: string, JsonRecord, tool?: JsonRecord][] {
  const [uri] = textsOf(known.resources, "uri");
  const [prompt] = textsOf(known.prompts, "name");
  const quickest = known.callable.toSorted((a, b) => Number(a.ms) - Number(b.ms));
  const marked = quickest.filter(({ tool }) => markedIn(tool.inputSchema).length > 0);
  const requests = [...new Set([...quickest.slice(0, 1), ...marked.slice(0, 3)])].map(
    ({ name, tool, args, free }): [string, JsonRecord, JsonRecord?] => {
      const whole = free ? { ...sampleOf(tool.inputSchema, true), ...args } : args;
      return ["tools/call", { name, arguments: whole }, tool];
    },
  );
  if (uri !== undefined) requests.push(["resources/read", { uri }]);
  if (prompt !== undefined) requests.push(["prompts/get", { name: prompt }]);
  return requests;
}

const mirroredHeaders: Probe = {
  name: "mirrored headers",
  when: statelessHttp,
  async run(bench) {
    const { caller } = bench;
    const changes: HeaderChanges[] = [
      { "mcp-method": undefined },
      { "mcp-method": "prompts/list" },
      { "mcp-method": caller.idle.toUpperCase() },
      { "mcp-protocol-version": undefined },
      { "mcp-protocol-version": "2025-11-25" },
      { "mcp-protocol-version": MADE_UP.version },
    ];
    for (const headers of changes) await caller.fence({ headers });
    await caller.fence({
      meta: { [META.version]: MADE_UP.version },
      headers: { "mcp-protocol-version": caller.revision },
    });
    for (const [method, params, tool] of namedRequests(bench)) {
      for (const [name, value] of mirroredValues({ method, params }, tool)) {
        if (name === "mcp-method" || value === undefined) continue;
        for (const sent of [undefined, MADE_UP.name, wrap(MADE_UP.name), wrap(String(value))]) {
          await caller.ask(method, params, { tool, headers: { [name]: sent } });
        }
      }
    }
  },
};

const oldHabits: Probe = {
  name: "old habits",
  when: statelessHttp,
  async run({ caller }) {
    await caller.fence({ headers: { "mcp-session-id": MADE_UP.session } });
    await caller.fence({ headers: { "last-event-id": "1" } });
    await glance(caller.web?.listen(), caller.patience.ms / 10);
    await glance(caller.web?.visit({ method: "DELETE" }), caller.patience.ms / 10);
  },
};

/**
 * Connects with no token and with an invalid one, and fetches the protected resource's metadata.
 */
export const credentials: Probe = {
  name: "credentials",
  when: ({ caller }) => caller.web?.standing.authorization,
  run: (bench) =>
    asStranger(bench, async (stranger) => {
      const { web } = stranger;
      if (!web) return;
      // None of the user's headers are sent, because any of them might be a credential.
      for (const name of Object.keys(web.standing)) delete web.standing[name];
      const refusal = await knock(stranger, {});
      if (refusal?.status !== 401) return;
      const named = bearerChallenge(refusal.headers)?.get("resource_metadata");
      const { origin, pathname } = web.url;
      const wellKnown = [origin + WELL_KNOWN + pathname.replace(/\/$/, ""), origin + WELL_KNOWN];
      for (const address of named === undefined ? new Set(wellKnown) : [named]) {
        if (!URL.canParse(address) || new URL(address).origin !== origin) continue;
        const headers = { accept: "application/json" };
        const lookup = web.visit({ method: "GET", url: new URL(address), headers });
        await stranger.finish(lookup);
        if (lookup.status === 200) break;
      }
      await knock(stranger, { authorization: `Bearer ${MADE_UP.token}` });
    }),
};

/** Omits the session id, sends an unknown one, and sends the real one after ending the session. */
export const sessionIds: Probe = {
  name: "session ids",
  when: (bench) => inSession(bench) && bench.caller.web?.standing["mcp-session-id"] !== undefined,
  async run({ caller }) {
    const { web } = caller;
    if (!web) return;
    for (const id of [undefined, MADE_UP.session]) {
      await caller.fence({ headers: { "mcp-session-id": id } });
    }
    const deletion = web.visit({ method: "DELETE" });
    await caller.finish(deletion);
    if (Number(deletion.status) < 300) await caller.fence();
    delete web.standing["mcp-session-id"];
  },
};

/** The HTTP probes that leave the session usable. */
export const httpProbes: Probe[] = [
  foreignOrigin,
  credentials,
  versionHeader,
  resumption,
  mirroredHeaders,
  oldHabits,
];
