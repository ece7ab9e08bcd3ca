import { items, objects, stringOrJson, writeJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT, NONEXISTENT_VERSIONS } from "../../transcript/nonexistent.js";
import { asRevision, HANDSHAKE, META } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import { pause } from "../probe-client/time.js";
import { serverDeclares, type Probe } from "./probe.js";

/** The time to wait for a reaction that comes after the response to a later request. */
const LATE_MS = 60;
/** This many characters take several reads of a pipe, but fit the smallest common body limit. */
const LONG_MESSAGE_LENGTH = 80_000;
const UNICODE = "tenon-é-退款-🪵";

/** Sends text that may get no response, and waits until the server has read it. */
async function sendUntilRead(client: ProbeClient, text: string): Promise<void> {
  const { receiver } = client;
  const before = receiver.frameCount;
  await client.waitForEnd(client.send(text, client.buildRequest(client.noopMethod)));
  await client.roundTrip();
  if (client.transport !== "http" && receiver.frameCount < before + 2) await pause(LATE_MS);
}

/** Returns a probe that turns a valid request into a malformed message, and sends that. */
function malformed(name: string, corrupt: (request: JsonRecord) => unknown): Probe {
  return {
    name,
    run({ client }) {
      const corrupted = corrupt(client.buildRequest(client.noopMethod));
      return sendUntilRead(
        client,
        typeof corrupted === "string" ? corrupted : writeJson(corrupted),
      );
    },
  };
}

const unknownMethod: Probe = {
  name: "unknown method",
  async run({ client }) {
    await client.request(NONEXISTENT.method);
    // A server may route by the start of a method, or ignore its letter case.
    await client.request(`tools/${NONEXISTENT.name}`);
    await client.request(client.noopMethod.toUpperCase());
  },
};

const notifications: Probe = {
  name: "notifications",
  async run({ client }) {
    await client.notify(NONEXISTENT.notification);
    await client.roundTrip();
    // A message without an id is a notification, whatever its method.
    await sendUntilRead(
      client,
      writeJson({ ...client.buildRequest(client.noopMethod), id: undefined }),
    );
  },
};

const strayCancellations: Probe = {
  name: "stray cancellations",
  when: ({ client }) => !(client.stateless && client.http),
  async run({ client }) {
    const done = client.startRequest(client.buildRequest(client.noopMethod));
    await done.outcome;
    for (const params of [{ requestId: NONEXISTENT.name }, { requestId: done.id }, {}]) {
      await client.notify("notifications/cancelled", params);
      await client.roundTrip();
    }
    await pause(LATE_MS);
  },
};

const strayMessages: Probe = {
  name: "stray messages",
  when: ({ client }) => !client.stateless,
  async run({ client }) {
    await client.notify("notifications/progress", { progressToken: NONEXISTENT.name, progress: 1 });
    await client.roundTrip();
    await sendUntilRead(client, writeJson({ jsonrpc: "2.0", id: NONEXISTENT.task, result: {} }));
  },
};

const oddSubscriptionIds: Probe = {
  name: "odd subscription ids",
  when: ({ known }) => known.subscription,
  async run({ client }) {
    for (const id of [0, "900003"]) {
      const params = { notifications: { toolsListChanged: true } };
      const pending = client.startRequest(
        client.buildRequest("subscriptions/listen", params, { id }),
      );
      if (!(await pending.outcome).responded) await client.cancel(pending);
    }
  },
};

const oddIds: Probe = {
  name: "odd ids",
  async run({ client }) {
    const ids = [0, -7, 2 ** 32 + 1, Number.MAX_SAFE_INTEGER, "900001", "007", "", UNICODE];
    await Promise.all(ids.map((id) => client.roundTrip({ id })));
    // Without a session, an id may be used again once its request has been answered.
    if (client.stateless) await client.roundTrip({ id: UNICODE });
    // Errors are often built by other code than results.
    const refused = client.stateless ? ids : ["900002", "008", -8];
    await Promise.all(refused.map((id) => client.request(NONEXISTENT.method, undefined, { id })));
  },
};

/** Returns a probe that sends a valid request with this text in its `_meta`. */
function withNote(name: string, note: string): Probe {
  const meta = { "com.example.tenon-check/note": note };
  return { name, run: ({ client }) => client.roundTrip({ meta }) };
}

const oddFraming: Probe = {
  name: "odd framing",
  async run({ client }) {
    const { stdio, noopMethod } = client;
    const spaced = client.buildRequest(noopMethod);
    const reversed = Object.fromEntries(Object.entries(spaced).reverse());
    const text = ` ${JSON.stringify(reversed, null, 1).replaceAll("\n", stdio ? "" : "\n")} `;
    await client.expectResponse(spaced, client.send(text, spaced)).outcome;
    if (!stdio || !client.receiver.alive) return;

    const together = [
      client.buildRequest(noopMethod),
      client.buildRequest(noopMethod),
      client.buildRequest(noopMethod),
    ];
    stdio.sendTogether(together.map(writeJson));
    await Promise.all(together.map((request) => client.expectResponse(request).outcome));
    if (!client.receiver.alive) return;
    const split = client.buildRequest(noopMethod, undefined, { id: `${UNICODE}-split` });
    await Promise.all([client.expectResponse(split).outcome, stdio.sendInChunks(writeJson(split))]);
  },
};

const missingParams: Probe = {
  name: "missing parameters",
  async run(context) {
    const methods = [
      ["tools", context.run.calls.allowsCalls && "tools/call"],
      ["prompts", "prompts/get"],
      ["resources", "resources/read"],
      ["completions", "completion/complete"],
    ] as const;
    for (const [capability, method] of methods) {
      if (method && serverDeclares(capability)(context)) await context.client.request(method, {});
    }
  },
};

const mistypedParams: Probe = {
  name: "mistyped parameters",
  async run(context) {
    const { client, known, run } = context;
    const [prompt] = known.prompts.filter((one) => objects(one.arguments).length > 0);
    const argument = stringOrJson(objects(prompt?.arguments)[0]?.name);
    const requests: [unknown, string, JsonRecord][] = [
      [known.tools[0] && run.calls.allowsCalls, "tools/call", { name: 0, arguments: null }],
      [known.tools[0], "tools/list", { cursor: {} }],
      [known.resources[0], "resources/read", { uri: 0 }],
      [prompt, "prompts/get", { name: prompt?.name, arguments: { [argument]: {} } }],
      [
        prompt && serverDeclares("completions")(context),
        "completion/complete",
        { ref: { type: "ref/prompt", name: prompt?.name } },
      ],
      [client.stateless && known.tools[0], "subscriptions/listen", {}],
    ];
    for (const [applies, method, params] of requests) {
      if (applies) await client.request(method, params);
    }
  },
};

const unknownVersion: Probe = {
  name: "unknown version",
  when: ({ client }) => client.stateless,
  async run({ client, known, supported }) {
    const unspoken = HANDSHAKE.filter((one) => !supported.includes(one)).slice(-1);
    for (const method of [client.noopMethod, ...(known.tools.length > 0 ? ["tools/list"] : [])]) {
      for (const version of [...NONEXISTENT_VERSIONS, `${client.revision}.1`, ...unspoken]) {
        await client.request(method, undefined, { meta: { [META.version]: version } });
      }
    }
    // This tests whether the server accepts the versions that it lists and the checker does not
    // know.
    const listed = items((await client.roundTrip()).result?.supportedVersions);
    for (const version of listed.filter((one) => !asRevision(one)).slice(0, 3)) {
      await client.roundTrip({ meta: { [META.version]: version } });
    }
  },
};

/**
 * Leaves out the required `_meta` keys. On stdio that may switch a server to the handshake era, so
 * this probe runs after the others that need the stateless revision.
 */
export const missingMetaProbe: Probe = {
  name: "missing terms",
  when: ({ client }) => client.stateless,
  async run({ client, known }) {
    const method = known.tools.length > 0 ? "tools/list" : client.noopMethod;
    const ms = client.timeouts.ms / 4;
    await client.request(method, undefined, { ms, meta: { [META.clientInfo]: undefined } });
    await client.request(method, undefined, { ms, meta: { [META.capabilities]: null } });
    for (const key of [META.capabilities, META.version]) {
      await client.request(method, undefined, { ms, meta: { [key]: undefined } });
    }
    await client.startRequest({ ...client.buildRequest(method), params: {} }, { ms }).outcome;
  },
};

const batch: Probe = {
  name: "batch",
  // 2024-11-05 neither allows batches nor rules them out.
  when: ({ client }) => client.revision > "2024-11-05",
  async run({ client }) {
    const requests = [
      client.buildRequest(client.noopMethod),
      client.buildRequest(client.noopMethod),
    ];
    if (client.revision !== "2025-03-26") return sendUntilRead(client, writeJson(requests));
    const notification = { jsonrpc: "2.0", method: NONEXISTENT.notification };
    const ms = client.timeouts.ms / 4;
    const mixed = [client.buildRequest(client.noopMethod)];
    for (const [asked, more] of [
      [requests, []],
      [mixed, [notification]],
    ] as const) {
      const exchange = client.send(writeJson([...asked, ...more]), undefined);
      const outcomes = await Promise.all(
        asked.map((request) => client.expectResponse(request, exchange, ms).outcome),
      );
      if (!outcomes.every(({ responded }) => responded)) return;
    }
    await sendUntilRead(client, writeJson([notification]));
  },
};

/** The probes of JSON-RPC itself. Those that send valid messages come first. */
export const envelopeProbes: Probe[] = [
  unknownMethod,
  notifications,
  strayCancellations,
  strayMessages,
  oddIds,
  oddSubscriptionIds,
  withNote("long message", "".padEnd(LONG_MESSAGE_LENGTH, ".")),
  withNote("line separator", `${UNICODE}\u2028\n`),
  oddFraming,
  missingParams,
  mistypedParams,
  unknownVersion,
  batch,
  malformed("not JSON", (request) => writeJson(request).slice(0, -1)),
  malformed("no jsonrpc member", (request) => ({ ...request, jsonrpc: undefined })),
  malformed("wrong jsonrpc member", (request) => ({ ...request, jsonrpc: "1.0" })),
  malformed("null id", (request) => ({ ...request, id: null })),
  malformed("object as id", (request) => ({ ...request, id: {} })),
  malformed("number as method", (request) => ({ ...request, method: 7 })),
  malformed("text as params", (request) => ({ ...request, params: "tenon" })),
  malformed("empty batch", () => []),
  malformed("not an object", () => 7),
];
