import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { HANDSHAKE } from "../../transcript/revisions.js";
import { bearerChallenge, WELL_KNOWN } from "../challenge.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { HeaderChanges, ProbeExchange } from "../probe-client/exchange.js";
import { deferred, settlesWithin } from "../probe-client/time.js";
import { inSession, statelessHttp, type Probe, type ProbeContext } from "./probe.js";
import { sendInitialize } from "./try-revision.js";

const FOREIGN_ORIGIN = `https://${NONEXISTENT.domain}`;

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
  { client, run }: Pick<ProbeContext, "client" | "run">,
  name: string,
  work: (newClient: ProbeClient) => Promise<unknown>,
): Promise<void> {
  const newClient = await run.connect(client.revision);
  newClient.beginProbe(name);
  await work(newClient);
  await newClient.close();
}

const foreignOrigin: Probe = {
  name: "foreign origin",
  when: ({ client }) => client.http,
  async run(context) {
    const { client } = context;
    await onNewConnection(context, foreignOrigin.name, (newClient) =>
      sendOpeningRequest(newClient, { origin: FOREIGN_ORIGIN }),
    );
    await client.roundTrip({ headers: { origin: FOREIGN_ORIGIN } });
    // A host name that only starts like the server's own is still a foreign origin. A sandboxed
    // page has the origin "null".
    const hosts = new Set(["localhost", client.http?.url.hostname.replace(/^\[.*/, "localhost")]);
    for (const origin of [
      ...[...hosts].map((host) => `http://${host}.${NONEXISTENT.domain}`),
      "null",
    ])
      await client.roundTrip({ headers: { origin } });
    const headers = { origin: FOREIGN_ORIGIN };
    await client.notify(NONEXISTENT.notification, undefined, { headers });
    if (!inSession(context)) return;
    await readHeadAndAbort(client.http?.openEventStream(headers), client.timeouts.ms / 10);
    await onNewConnection(context, foreignOrigin.name, async (newClient) => {
      await sendOpeningRequest(newClient, {});
      const { http } = newClient;
      if (http?.defaultHeaders["mcp-session-id"] === undefined) return;
      const deletion = http.request({ method: "DELETE", headers });
      await newClient.waitForEnd(deletion);
      if (Number(deletion.status) < 300) delete http.defaultHeaders["mcp-session-id"];
    });
  },
};

const versionHeader: Probe = {
  name: "version header",
  when: (context) => inSession(context) && context.client.revision >= "2025-06-18",
  async run({ client, supported }) {
    const unspoken = HANDSHAKE.filter((one) => !supported.includes(one)).slice(0, 1);
    const unknown = [NONEXISTENT.ancientVersion, NONEXISTENT.betweenVersion, NONEXISTENT.name];
    for (const version of [...unknown, ...unspoken, undefined]) {
      await client.roundTrip({ headers: { "mcp-protocol-version": version } });
    }
    const headers = { "mcp-protocol-version": NONEXISTENT.ancientVersion };
    await client.notify(NONEXISTENT.notification, undefined, { headers });
    await readHeadAndAbort(client.http?.openEventStream(headers), client.timeouts.ms / 10);
  },
};

const mediaTypes: Probe = {
  name: "media types",
  when: ({ client }) => client.transport === "http",
  async run({ client }) {
    await client.roundTrip({ headers: { accept: "text/event-stream,application/json" } });
    await client.roundTrip({ headers: { "content-type": "application/json; charset=utf-8" } });
    await client.roundTrip({ inCapitals: true });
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
export function tryCredentials(context: Pick<ProbeContext, "client" | "run">): Promise<void> {
  return onNewConnection(context, credentialsProbe.name, async (newClient) => {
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
  });
}

const credentialsProbe: Probe = {
  name: "credentials",
  when: ({ client }) => client.http?.defaultHeaders.authorization,
  run: tryCredentials,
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
    const sendOthers = async (headers: HeaderChanges): Promise<void> => {
      await client.notify(NONEXISTENT.notification, undefined, { headers });
      const firstEvent = deferred();
      const stream = http.openEventStream(headers, () => firstEvent.resolve());
      // A server of HTTP+SSE too may open such a stream, and shows that by its first event.
      await settlesWithin(client.timeouts.ms / 20, Promise.race([stream.done, firstEvent.promise]));
      stream.abort();
    };
    await sendOthers({ "mcp-session-id": undefined });
    await sendOthers({ "mcp-session-id": NONEXISTENT.session });
    await client.waitForEnd(
      http.request({ method: "DELETE", headers: { "mcp-session-id": NONEXISTENT.session } }),
    );
    const deletion = http.request({ method: "DELETE" });
    await client.waitForEnd(deletion);
    if (Number(deletion.status) < 300) {
      await client.roundTrip();
      await sendOthers({});
      const resumed = http.openEventStream({ "last-event-id": NONEXISTENT.event });
      await readHeadAndAbort(resumed, client.timeouts.ms / 10);
      await client.waitForEnd(http.request({ method: "DELETE" }));
    }
    delete http.defaultHeaders["mcp-session-id"];
  },
};

/** The HTTP probes that leave the session usable. */
export const httpProbes: Probe[] = [
  foreignOrigin,
  credentialsProbe,
  versionHeader,
  mediaTypes,
  legacyRequests,
];
