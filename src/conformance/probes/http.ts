import type { JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META } from "../../transcript/revisions.js";
import { bearerChallenge, WELL_KNOWN } from "../challenge.js";
import { headerAnnotationsIn, mirroredValues, toBase64Header } from "../mirrored-headers.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { HeaderChanges, ProbeExchange } from "../probe-client/exchange.js";
import { sampleOf } from "../probe-client/samples.js";
import { pause, settlesWithin } from "../probe-client/time.js";
import { stringMembers, type Probe, type ProbeContext } from "./probe.js";
import { sendInitialize } from "./try-revision.js";

const HEAD_MS = 300;
const REPLAY_MS = 100;
const FOREIGN_ORIGIN = `https://${NONEXISTENT.domain}`;

const inSession = ({ client }: ProbeContext): boolean =>
  client.transport === "http" && !client.stateless;
const statelessHttp = ({ client }: ProbeContext): boolean =>
  client.transport === "http" && client.stateless;

/** Waits for the head of a response, and then aborts the exchange. */
async function readHeadAndAbort(exchange: ProbeExchange | undefined, ms: number): Promise<void> {
  if (exchange) await settlesWithin(ms, exchange.head);
  exchange?.abort();
}

/** Sends the first request of a connection, in either era. */
async function sendOpeningRequest(
  client: ProbeClient,
  headers: HeaderChanges,
): Promise<ProbeExchange | undefined> {
  const { revision, timeouts, http } = client;
  if (client.transport === "sse") {
    const stream = http?.openEventStream(headers);
    await readHeadAndAbort(stream, timeouts.ms);
    return stream;
  }
  const outcome = client.stateless
    ? client.roundTrip({ headers })
    : sendInitialize(client, revision, timeouts, { headers });
  return (await outcome).exchange;
}

/** Runs `work` with a client on a new connection, and then closes it. */
async function onNewConnection(
  { client, run }: ProbeContext,
  work: (newClient: ProbeClient) => Promise<unknown>,
): Promise<void> {
  const newClient = await run.connect(client.revision);
  await work(newClient);
  await newClient.close();
}

const foreignOrigin: Probe = {
  name: "foreign origin",
  when: ({ client }) => client.http,
  async run(context) {
    const { client } = context;
    await onNewConnection(context, (newClient) =>
      sendOpeningRequest(newClient, { origin: FOREIGN_ORIGIN }),
    );
    await client.roundTrip({ headers: { origin: FOREIGN_ORIGIN } });
    // A host name that only starts like the server's own is still a foreign origin.
    await client.roundTrip({ headers: { origin: `http://localhost.${NONEXISTENT.domain}` } });
    if (inSession(context))
      await readHeadAndAbort(
        client.http?.openEventStream({ origin: FOREIGN_ORIGIN }),
        client.timeouts.ms / 10,
      );
  },
};

const versionHeader: Probe = {
  name: "version header",
  when: (context) => inSession(context) && context.client.revision >= "2025-06-18",
  async run({ client }) {
    for (const version of [NONEXISTENT.ancientVersion, NONEXISTENT.name, undefined]) {
      await client.roundTrip({ headers: { "mcp-protocol-version": version } });
    }
  },
};

const resumption: Probe = {
  name: "resumption",
  when: inSession,
  async run({ client }) {
    const [id] = (await client.roundTrip()).exchange?.eventIds ?? [];
    if (id === undefined) return;
    // This response belongs to another stream, so the server must not replay it.
    await client.roundTrip();
    const resumed = client.http?.openEventStream({ "last-event-id": id });
    if (resumed) await settlesWithin(HEAD_MS, resumed.head);
    await pause(REPLAY_MS);
    resumed?.abort();
  },
};

/** Builds requests whose name or arguments have to be mirrored in headers. */
function namedRequests({ known }: ProbeContext): [method: string, JsonRecord, tool?: JsonRecord][] {
  const [uri] = stringMembers(known.resources, "uri");
  const [prompt] = stringMembers(known.prompts, "name");
  const quickest = known.callable.toSorted((a, b) => Number(a.ms) - Number(b.ms));
  const annotated = quickest.filter(({ tool }) => headerAnnotationsIn(tool.inputSchema).length > 0);
  const requests = [...new Set([...quickest.slice(0, 1), ...annotated.slice(0, 3)])].map(
    ({
      name,
      tool,
      args,
      mayVaryArguments: mayVaryArguments,
    }): [string, JsonRecord, JsonRecord?] => {
      const whole = mayVaryArguments ? { ...sampleOf(tool.inputSchema, true), ...args } : args;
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
  async run(context) {
    const { client } = context;
    const changes: HeaderChanges[] = [
      { "mcp-method": undefined },
      { "mcp-method": "prompts/list" },
      { "mcp-method": client.noopMethod.toUpperCase() },
      { "mcp-protocol-version": undefined },
      { "mcp-protocol-version": "2025-11-25" },
      { "mcp-protocol-version": NONEXISTENT.version },
    ];
    for (const headers of changes) await client.roundTrip({ headers });
    await client.roundTrip({
      meta: { [META.version]: NONEXISTENT.version },
      headers: { "mcp-protocol-version": client.revision },
    });
    const wrong = [undefined, NONEXISTENT.name, toBase64Header(NONEXISTENT.name)];
    for (const [method, params, tool] of namedRequests(context)) {
      // The right value makes the tool run, and a slow one could outlast the timeout.
      const isSlow = context.known.callable.some((one) => one.tool === tool && one.isSlow);
      for (const [name, value] of mirroredValues({ method, params }, tool)) {
        if (name === "mcp-method" || value === undefined) continue;
        for (const sent of isSlow ? wrong : [...wrong, toBase64Header(String(value))]) {
          await client.request(method, params, { tool, headers: { [name]: sent } });
        }
      }
    }
  },
};

const legacyRequests: Probe = {
  name: "old habits",
  when: statelessHttp,
  async run({ client }) {
    await client.roundTrip({ headers: { "mcp-session-id": NONEXISTENT.session } });
    await client.roundTrip({ headers: { "last-event-id": "1" } });
    await readHeadAndAbort(client.http?.openEventStream(), client.timeouts.ms / 10);
    await readHeadAndAbort(client.http?.request({ method: "DELETE" }), client.timeouts.ms / 10);
  },
};

/**
 * Connects with no token and with an invalid one, and fetches the protected resource's metadata.
 */
export const credentialsProbe: Probe = {
  name: "credentials",
  when: ({ client }) => client.http?.defaultHeaders.authorization,
  run: (context) =>
    onNewConnection(context, async (newClient) => {
      const { http } = newClient;
      if (!http) return;
      // None of the user's headers are sent, because any of them might be a credential.
      for (const name of Object.keys(http.defaultHeaders)) delete http.defaultHeaders[name];
      const refusal = await sendOpeningRequest(newClient, {});
      if (refusal?.status !== 401) return;
      const named = bearerChallenge(refusal.headers)?.get("resource_metadata");
      const { origin, pathname } = http.url;
      const wellKnown = [origin + WELL_KNOWN + pathname.replace(/\/$/, ""), origin + WELL_KNOWN];
      for (const address of named === undefined ? new Set(wellKnown) : [named]) {
        if (!URL.canParse(address) || new URL(address).origin !== origin) continue;
        const headers = { accept: "application/json" };
        const lookup = http.request({ method: "GET", url: new URL(address), headers });
        await newClient.waitForEnd(lookup);
        if (lookup.status === 200) break;
      }
      await sendOpeningRequest(newClient, { authorization: `Bearer ${NONEXISTENT.token}` });
    }),
};

/** Omits the session id, sends an unknown one, and sends the real one after ending the session. */
export const sessionIdsProbe: Probe = {
  name: "session ids",
  when: (context) =>
    inSession(context) && context.client.http?.defaultHeaders["mcp-session-id"] !== undefined,
  async run({ client }) {
    const { http } = client;
    if (!http) return;
    for (const id of [undefined, NONEXISTENT.session]) {
      await client.roundTrip({ headers: { "mcp-session-id": id } });
    }
    const deletion = http.request({ method: "DELETE" });
    await client.waitForEnd(deletion);
    if (Number(deletion.status) < 300) await client.roundTrip();
    delete http.defaultHeaders["mcp-session-id"];
  },
};

/** The HTTP probes that leave the session usable. */
export const httpProbes: Probe[] = [
  foreignOrigin,
  credentialsProbe,
  versionHeader,
  resumption,
  mirroredHeaders,
  legacyRequests,
];
