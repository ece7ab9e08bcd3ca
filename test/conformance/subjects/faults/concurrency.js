// Faults that keep in one variable what belongs to each request, or to each client.
import { setTimeout as sleep } from "node:timers/promises";
import { CALLS, fault, only, GROWS, HTTP, MODERN, notice, OLD, STDIO, until } from "./make.js";

const WORKS = only("work");
const IN_SESSIONS = { ...HTTP, in: OLD.slice(1) };
const OVERLAPS = [CALLS, "overlapping calls"];
const CANCELS = [CALLS, "cancelled call"];
const NEIGHBOURS = [CALLS, "neighbouring session"];
const RESUMES = [CALLS, "resuming one of several"];
const INTERLEAVES = [CALLS, "interleaved settings"];

/** Gives the calls that `picks` selects a member of the next request that has one. */
const overwritten = (member, picks, hasOne = (call) => call[member] !== undefined) => ({
  async onCall(call, shared) {
    if (hasOne(call)) shared.latest = call;
    shared.emit("change");
    if (call.method !== "tools/call" || !picks(call)) return;
    const before = shared.latest;
    await until(shared, () => shared.latest !== before);
    call[member] = shared.latest[member];
  },
});
const sharedToken = {
  ...WORKS,
  ...overwritten("progressToken", ({ progressToken }) => progressToken === 0),
};
const isMarked = ({ params }) => /^tenon-check-\d/.test(params.arguments?.word);
const isBare = ({ declared }) => Object.keys(declared).length === 0;

/** Gives every call what any session last sent in a request with this method. */
const leaks = (member, method, parameter) => ({
  ...IN_SESSIONS,
  onCall(call, shared) {
    if (call.method === method) shared.value = call.params[parameter];
    call[member] = shared.value ?? call[member];
  },
});

/** Holds the calls with this id, in either type, until a cancellation has ended them. */
const aborts = (id, picks) => ({
  ...WORKS,
  ...IN_SESSIONS,
  aborts: (call, ...more) => call.method === "tools/call" && picks(call, ...more),
  onCall: (call, shared) => Number(call.id) === id && until(shared, () => call.isAborted),
});

/** Keeps the calls running until the checker has dropped the streams of two of them. */
const whenDropped = (react) => ({
  ...WORKS,
  ...HTTP,
  async onCall(call, shared) {
    if (call.method !== "tools/call") return;
    // The first two calls show what the tool does. The longer the first takes, the longer the
    // checker later waits for an event to resume from.
    const count = (shared.calls ??= []).push(call);
    if (count === 1) await sleep(400);
    if (count <= 2) return;
    call.progress(0);
    await until(shared, () => shared.calls.slice(2).filter((one) => one.hungUp()).length > 1);
    if (call.hungUp()) react?.(call);
  },
});

/** Leaves clear gaps before and after an announcement. The rule judges no closer case. */
const UNHURRIED = {
  ...GROWS,
  async onCall({ method }, shared) {
    if (method === "tools/call") shared.hasGrown = await sleep(60, true);
    else if (method === "server/discover" && shared.hasGrown) await sleep(350);
  },
};

export const concurrencyFaults = [
  fault("message.own-result", "shared arguments", OVERLAPS, {
    tools: ["echo"],
    async onCall(call, shared) {
      if (!isMarked(call)) return;
      (shared.marked ??= []).push(call.params);
      shared.emit("change");
      await until(shared, () => shared.marked.length > 1);
      call.params = shared.marked.at(-1);
    },
  }),
  fault("http.related-notifications", "a shared token", OVERLAPS, HTTP, sharedToken),
  fault("progress.increases", "a shared token", OVERLAPS, STDIO, sharedToken),
  fault(
    "cancel.only-target",
    "ends every call",
    CANCELS,
    aborts(700_000, () => true),
  ),
  fault(
    "cancel.only-target",
    "ids are compared as text",
    CANCELS,
    aborts(700_000, ({ id }, requestId) => String(id) === String(requestId)),
  ),
  fault(
    "cancel.only-target",
    "ends another session's call",
    [CALLS, "two clients"],
    aborts(700_003, ({ id }, requestId) => id === requestId),
  ),
  fault(
    "logging.level",
    "shared by sessions",
    NEIGHBOURS,
    only("media"),
    leaks("level", "logging/setLevel", "level"),
  ),
  fault(
    "roots.declared",
    "shared by sessions",
    NEIGHBOURS,
    only("ask"),
    leaks("declared", "initialize", "capabilities"),
  ),
  fault(
    "logging.requested",
    "shared by requests",
    INTERLEAVES,
    STDIO,
    only("media"),
    overwritten("level", isBare),
  ),
  fault(
    "roots.declared",
    "shared by requests",
    INTERLEAVES,
    STDIO,
    { tools: ["ask"], in: [MODERN] },
    overwritten("declared", isBare, (call) => !isBare(call)),
  ),
  fault(
    "subscriptions.delivered",
    "only on the newest",
    ["partial filters", CALLS, "subscribe"],
    UNHURRIED,
    {
      omits: "earlier subscriptions",
    },
  ),
  fault(
    "subscriptions.delivered",
    "ending one ends all",
    ["subscribe", CALLS, "unsubscribe"],
    STDIO,
    UNHURRIED,
    { aborts: () => true },
  ),
  fault(
    "message.own-result",
    "an answer goes to the oldest question",
    [CALLS, "open questions"],
    STDIO,
    only("ask"),
    {
      in: OLD.slice(2),
      onCall(call, shared) {
        const { request } = call;
        const waiting = (shared.waiting ??= []);
        call.declared = { elicitation: {} };
        call.request = (question) =>
          new Promise((resolve) => {
            waiting.push(resolve);
            request(question).then((answer) => waiting.shift()(answer));
          });
      },
    },
  ),
  fault("ping.prompt", "waits behind a question", [CALLS, "open questions"], STDIO, only("ask"), {
    timeoutMs: 5000,
    onCall(call, shared) {
      const { request } = call;
      call.declared = { roots: {} };
      call.request = (question) => (shared.answer = request(question));
      // Each ping that waits costs the check a timeout, so only the first one does.
      if (call.method !== "ping" || !shared.answer || shared.hasWaited) return undefined;
      shared.hasWaited = true;
      return shared.answer;
    },
  }),
  fault(
    "elicitation.complete-own",
    "told to every session",
    [CALLS, "consent to a URL"],
    HTTP,
    only("ask"),
    {
      onCall(call, shared) {
        const peers = (shared.peers ??= new Set()).add(call.peer);
        call.notify = (name, params) => peers.forEach((peer) => peer.push?.(notice(name, params)));
      },
    },
  ),
  fault(
    "http.disconnect-not-cancellation",
    "aborts the call",
    RESUMES,
    whenDropped((call) => (call.isAborted = true)),
  ),
  fault("http.resumed-stream-goes-on", "only replays", RESUMES, whenDropped(), {
    omits: "going on after a replay",
  }),
];
