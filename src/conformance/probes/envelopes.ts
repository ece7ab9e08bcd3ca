import { items, writeJson, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { asRevision, META } from "../../transcript/revisions.js";
import type { Caller } from "../probe-client/caller.js";
import { pause } from "../probe-client/time.js";
import { offers, type Probe } from "./probe.js";

/** The time to wait for a reaction that comes after the response to a later request. */
const LATE_MS = 60;
/** This many characters take several reads of a pipe, but fit the smallest common body limit. */
const LONG = 80_000;
const UNICODE = "tenon-é-退款-🪵";

/** Sends text that may get no response, and waits until the server has read it. */
async function provoke(caller: Caller, text: string): Promise<void> {
  const { line } = caller;
  const before = line.frames;
  await caller.finish(caller.send(text, caller.request(caller.idle)));
  await caller.fence();
  if (caller.transport !== "http" && line.frames < before + 2) await pause(LATE_MS);
}

/** Returns a probe that turns a valid request into a malformed message, and sends that. */
function malformed(name: string, spoil: (request: JsonRecord) => unknown): Probe {
  return {
    name,
    run({ caller }) {
      const spoiled = spoil(caller.request(caller.idle));
      return provoke(caller, typeof spoiled === "string" ? spoiled : writeJson(spoiled));
    },
  };
}

const unknownMethod: Probe = {
  name: "unknown method",
  run: ({ caller }) => caller.ask(MADE_UP.method),
};

const notifications: Probe = {
  name: "notifications",
  async run({ caller }) {
    await caller.notify(MADE_UP.notification);
    await caller.fence();
    // A message without an id is a notification, whatever its method.
    await provoke(caller, writeJson({ ...caller.request(caller.idle), id: undefined }));
    if (caller.stateless && caller.web) return;
    const done = caller.begin(caller.request(caller.idle));
    await done.answer;
    for (const params of [{ requestId: MADE_UP.name }, { requestId: done.id }, {}]) {
      await caller.notify("notifications/cancelled", params);
      await caller.fence();
    }
  },
};

const oddIds: Probe = {
  name: "odd ids",
  async run({ caller }) {
    const ids = [0, -7, 2 ** 32 + 1, Number.MAX_SAFE_INTEGER, "900001", "007", "", UNICODE];
    await Promise.all(ids.map((id) => caller.fence({ id })));
  },
};

const oddFraming: Probe = {
  name: "odd framing",
  async run({ caller }) {
    const { pipe, idle } = caller;
    const meta = { "com.example.tenon-check/note": `${UNICODE}\u2028\n`.padEnd(LONG, ".") };
    await caller.fence({ meta });
    const spaced = caller.request(idle);
    const reversed = Object.fromEntries(Object.entries(spaced).reverse());
    const text = ` ${JSON.stringify(reversed, null, 1).replaceAll("\n", pipe ? "" : "\n")} `;
    await caller.expect(spaced, caller.send(text, spaced)).answer;
    if (!pipe || !caller.line.alive) return;

    const together = [caller.request(idle), caller.request(idle), caller.request(idle)];
    pipe.sendTogether(together.map(writeJson));
    await Promise.all(together.map((request) => caller.expect(request).answer));
    if (!caller.line.alive) return;
    const split = caller.request(idle, undefined, { id: `${UNICODE}-split` });
    await Promise.all([caller.expect(split).answer, pipe.sendInPieces(writeJson(split))]);
  },
};

const missingParams: Probe = {
  name: "missing parameters",
  async run(bench) {
    const methods = [
      ["tools", bench.run.calls && "tools/call"],
      ["prompts", "prompts/get"],
      ["resources", "resources/read"],
      ["completions", "completion/complete"],
    ] as const;
    for (const [capability, method] of methods) {
      if (method && offers(capability)(bench)) await bench.caller.ask(method, {});
    }
  },
};

const unknownVersion: Probe = {
  name: "unknown version",
  when: ({ caller }) => caller.stateless,
  async run({ caller, known }) {
    for (const method of [caller.idle, ...(known.tools.length > 0 ? ["tools/list"] : [])]) {
      for (const version of [MADE_UP.version, MADE_UP.ancientVersion]) {
        await caller.ask(method, undefined, { meta: { [META.version]: version } });
      }
    }
    // This tests whether the server accepts the versions that it lists and the checker does not
    // know.
    const listed = items((await caller.fence()).result?.supportedVersions);
    for (const version of listed.filter((one) => !asRevision(one)).slice(0, 3)) {
      await caller.fence({ meta: { [META.version]: version } });
    }
  },
};

/**
 * Leaves out the required `_meta` keys. On stdio that may switch a server to the handshake era, so
 * this probe runs after the others that need the stateless revision.
 */
export const missingTerms: Probe = {
  name: "missing terms",
  when: ({ caller }) => caller.stateless,
  async run({ caller, known }) {
    const method = known.tools.length > 0 ? "tools/list" : caller.idle;
    const ms = caller.patience.ms / 4;
    await caller.ask(method, undefined, { ms, meta: { [META.clientInfo]: undefined } });
    for (const key of [META.capabilities, META.version]) {
      await caller.ask(method, undefined, { ms, meta: { [key]: undefined } });
    }
    await caller.begin({ ...caller.request(method), params: {} }, { ms }).answer;
  },
};

const batch: Probe = {
  name: "batch",
  // 2024-11-05 neither allows batches nor rules them out.
  when: ({ caller }) => caller.revision > "2024-11-05",
  async run({ caller }) {
    const requests = [caller.request(caller.idle), caller.request(caller.idle)];
    if (caller.revision !== "2025-03-26") return provoke(caller, writeJson(requests));
    const notice = { jsonrpc: "2.0", method: MADE_UP.notification };
    const visit = caller.send(writeJson([...requests, notice]), undefined);
    const ms = caller.patience.ms / 4;
    await Promise.all(requests.map((request) => caller.expect(request, visit, ms).answer));
    await provoke(caller, writeJson([notice]));
  },
};

/** The probes of JSON-RPC itself. Those that send valid messages come first. */
export const envelopeProbes: Probe[] = [
  unknownMethod,
  notifications,
  oddIds,
  oddFraming,
  missingParams,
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
