// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
import { dig, items, show } from "../../transcript/json.js";
import {
  HANDSHAKE,
  LIST_METHODS,
  MODERN,
  since,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { shapesOf } from "../shapes/methods.js";
import { shapeOf } from "./common.js";
import { modeNeeded } from "./elicitation.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** The server capability that each method requires, as a path into the capabilities. */
const REQUIRED_CAPABILITY = new Map([
  ["tools/list", ["tools"]],
  ["tools/call", ["tools"]],
  ["prompts/list", ["prompts"]],
  ["prompts/get", ["prompts"]],
  ["resources/list", ["resources"]],
  ["resources/templates/list", ["resources"]],
  ["resources/read", ["resources"]],
  ["resources/subscribe", ["resources", "subscribe"]],
  ["resources/unsubscribe", ["resources", "subscribe"]],
  ["logging/setLevel", ["logging"]],
  ["completion/complete", ["completions"]],
]);
const NOTIFICATION_CAPABILITY = new Map([
  ["notifications/tools/list_changed", ["tools", "listChanged"]],
  ["notifications/prompts/list_changed", ["prompts", "listChanged"]],
  ["notifications/resources/list_changed", ["resources", "listChanged"]],
  ["notifications/resources/updated", ["resources", "subscribe"]],
]);
const FROM_CLIENT =
  /^(initialize$|notifications\/(initialized|roots\/))|^(?!sampling|elicitation|roots|ping|notifications)/;

function requiredCapability(method: string, revision: SpecRevision): string[] | undefined {
  // Completion had no capability of its own at first.
  if (method === "completion/complete" && revision === "2024-11-05") return undefined;
  return REQUIRED_CAPABILITY.get(method);
}

/** Returns the regular requests that need a capability, and whether the server declared it. */
function requestsNeedingCapability(
  view: RuleView,
): { request: RecordedMessage; name: string; declared: boolean }[] {
  return view.answered(...REQUIRED_CAPABILITY.keys()).flatMap((request) => {
    const path = requiredCapability(request.method, view.revision);
    const offered = view.serverCapabilities(request.session);
    if (!path || !offered) return [];
    return [{ request, name: path.join("."), declared: Boolean(dig(offered, ...path)) }];
  });
}

function hasItems({ method, result }: RecordedMessage): boolean {
  const list = LIST_METHODS.find((one) => one.method === method);
  const found = list ? result?.[list.member] : dig(result, "completion", "values");
  return items(found).length > 0;
}

/** The rules that compare declared capabilities with actual behaviour. */
export const capabilityRules = rulesOf("capabilities", {}, [
  {
    id: "capabilities.served",
    level: "must",
    says: "A server serves the methods of every capability that it declares.",
    fix: "Register a handler for each method of the capability, or stop declaring it.",
    harm: "breaks",
    check(view, verdict) {
      for (const { request, name, declared } of requestsNeedingCapability(view)) {
        const { method, params, error } = request;
        // A server that has resources is not required to support templates.
        const optional = method === "resources/templates/list" && error?.code === -32601;
        const removed = !shapesOf(view.revision).calls.has(method);
        if (!declared || optional || removed) continue;
        // The error code for an unknown name or URI is judged by that feature's own rules.
        if (show(params.name ?? params.uri ?? params.ref).includes("tenon-check")) continue;
        const mustSucceed = method.endsWith("/list")
          ? params.cursor === undefined
          : name === "logging";
        const holds = mustSucceed ? !error : error?.code !== -32601;
        verdict.expect(holds, request, `${method} to be served, as "${name}" is declared`);
      }
    },
  },
  {
    id: "capabilities.declared",
    level: "must",
    says: "A server that has tools, prompts, resources or completions declares the capability.",
    fix: "Derive the capabilities from what is registered.",
    harm: "breaks",
    check(view, verdict) {
      for (const { request, name, declared } of requestsNeedingCapability(view)) {
        if (!hasItems(request)) continue;
        const actual = `${request.method} served without it`;
        verdict.expect(
          declared,
          request,
          `the capability "${name}"`,
          actual,
          request.session.initialize?.response,
        );
      }
    },
  },
  {
    id: "capabilities.not-found",
    level: "should",
    revisions: since("2025-03-26"),
    says: "The error for a method whose capability is not declared is -32601.",
    fix: "Leave the method unregistered when its capability is not declared.",
    check(view, verdict) {
      for (const { request, name, declared } of requestsNeedingCapability(view)) {
        // Before the stateless revision, only the spec's page on completion requires this.
        if (declared || !request.error || (view.revision !== STATELESS && name !== "completions"))
          continue;
        verdict.expect(request.error.code === -32601, request, "error -32601");
      }
    },
  },
  {
    id: "capabilities.notifications",
    level: "should",
    mustSince: "2025-06-18",
    says: "A server announces changes only if it declared `listChanged` or `subscribe` for them.",
    fix: "Declare `listChanged` or `subscribe` for what you announce.",
    check(view, verdict) {
      for (const notification of view.sentWith(...NOTIFICATION_CAPABILITY.keys())) {
        const path = NOTIFICATION_CAPABILITY.get(notification.method) ?? [];
        const offered = view.serverCapabilities(notification.session);
        if (!offered) continue;
        verdict.expect(dig(offered, ...path), notification, `the capability "${path.join(".")}"`);
      }
    },
  },
  {
    id: "capabilities.revision",
    level: "should",
    mustSince: "2025-06-18",
    side: "both",
    says: "A party sends no method that belongs to the other role or to another revision.",
    fix: "Check the negotiated revision, and not only the capability, before you send that method.",
    check({ sent, revision, side }, verdict) {
      const known = [...HANDSHAKE, ...MODERN].map((one) => shapesOf(one).calls);
      for (const message of sent.filter(({ kind }) => kind !== "response")) {
        const { method } = message;
        if (method.startsWith("tasks/") || !known.some((calls) => calls.has(method))) continue;
        const mutual = /^(ping|notifications\/(cancelled|progress))$/.test(method);
        const fitsRole = mutual || FROM_CLIENT.test(method) === (side === "client");
        const holds = fitsRole && shapesOf(revision).calls.has(method);
        verdict.expect(holds, message, `a ${side}'s method of ${revision}`, method);
      }
    },
  },
  {
    id: "capabilities.list-changed-shape",
    level: "must",
    says: "Notifications of changes have the parameters that their methods define.",
    fix: "Give an update its `uri`, and give a list's change no parameters but `_meta`.",
    harm: "breaks",
    check: shapeOf(...NOTIFICATION_CAPABILITY.keys()),
  },
  {
    id: "capabilities.client-respects",
    level: "should",
    mustSince: "2025-06-18",
    side: "client",
    revisions: HANDSHAKE,
    says: "A client uses only the capabilities that were negotiated.",
    fix: "Look at the server's capabilities before you send that request.",
    check(view, verdict) {
      for (const request of view.sentWith(...REQUIRED_CAPABILITY.keys())) {
        const path = requiredCapability(request.method, view.revision);
        const offered = view.serverCapabilities(request.session);
        if (!path || !offered) continue;
        verdict.expect(dig(offered, ...path), request, `the capability "${path.join(".")}"`);
      }
      for (const notification of view.sentWith("notifications/roots/list_changed")) {
        const declared = dig(view.clientCapabilities(notification), "roots", "listChanged");
        verdict.expect(declared, notification, 'the capability "roots.listChanged"');
      }
    },
  },
  {
    id: "capabilities.client-serves",
    level: "must",
    side: "client",
    revisions: HANDSHAKE,
    says: "A client serves the methods of every capability that it declares.",
    fix: "Declare only what has a handler, and take a question without `mode` to be a form.",
    harm: "breaks",
    check(view, verdict) {
      for (const request of view.answered(
        "roots/list",
        "sampling/createMessage",
        "elicitation/create",
      )) {
        const [name = ""] = request.method.split("/");
        const declared = view.clientCapabilities(request);
        const needed =
          name === "elicitation"
            ? modeNeeded(request.params, declared)
            : (request.params.tools ?? request.params.toolChoice)
              ? [name, "tools"]
              : [name];
        if (!dig(declared, ...needed)) continue;
        // The mock server's requests are valid, so a client has no reason to call them invalid.
        const refusals = request.session.connection.scene ? [-32601, -32602] : [-32601];
        const holds = !refusals.some((code) => code === request.error?.code);
        verdict.expect(holds, request, `${request.method} to be served`);
      }
    },
  },
]);
