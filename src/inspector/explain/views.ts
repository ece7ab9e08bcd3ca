// Explains the messages between a view and its host. They pass beside the MCP conversation, so no
// rule of the checker judges them. The diagram draws the host as the client.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#lifecycle
import type { EntryOf } from "../../transcript/format.js";
import {
  clip,
  dig,
  isRecord,
  members,
  readJson,
  show,
  type JsonRecord,
} from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { Step } from "./explanation.js";
import { displayValue } from "./format.js";
import { ERROR_MEANINGS } from "./meanings.js";
import type { StepContent } from "./messages.js";
import { listFirstFew, summarizeContent, summarizeParams, summarizeResult } from "./summary.js";
import { APPS_SPEC, VIEW_MEANINGS } from "./view-meanings.js";

/** A relayed request is looked for among this many, which keeps the time linear. */
const MAX_AWAITING_RELAY = 100;

/** A request that has no answer yet. */
interface OpenRequest {
  index: number;
  step: Step;
  method: string;
  /** The name of the tool, or the URI of the resource. */
  subject: unknown;
}

function specOf(method: string): string {
  return `${APPS_SPEC}#${VIEW_MEANINGS.get(method)?.[0] ?? "communication-protocol"}`;
}

function nameOf(info: unknown): string {
  return [dig(info, "name"), dig(info, "version")].map(displayValue).join(" ").trim();
}

function summarizeSent(method: string, params: unknown): string {
  if (!isRecord(params)) return "";
  switch (method) {
    case "ui/notifications/sandbox-resource-ready":
      return displayValue(params.html);
    case "ui/initialize":
      return nameOf(params.appInfo);
    case "ui/notifications/tool-input":
    case "ui/notifications/tool-input-partial":
      return displayValue(params.arguments);
    case "ui/notifications/tool-result":
    case "ui/message":
    case "ui/update-model-context":
      return summarizeContent(params.content) || displayValue(params.structuredContent);
    case "ui/notifications/size-changed":
      return [params.width, params.height].map((size) => displayValue(size) || "any").join(" × ");
    case "ui/notifications/host-context-changed":
      return listFirstFew(members(params).map(([name, value]) => `${name}: ${show(value)}`));
    default:
      return (
        displayValue(params.url ?? params.mode ?? params.reason) || summarizeParams(method, params)
      );
  }
}

function explainSent(method: string, { id, params }: JsonRecord): Partial<StepContent> {
  return {
    kind: id === undefined ? "notification" : "request",
    title: clip(method) || "no method",
    summary: clip(summarizeSent(method, params), 200),
    meaning: VIEW_MEANINGS.get(method)?.[1] ?? "MCP Apps does not define this method.",
    spec: specOf(method),
  };
}

function explainAnswer(method: string, { result, error }: JsonRecord): Partial<StepContent> {
  const spec = specOf(method);
  if (error !== undefined) {
    const code = dig(error, "code");
    return {
      kind: "error",
      title: `error ${displayValue(code)}`.trim(),
      summary: displayValue(dig(error, "message") ?? error),
      meaning: ERROR_MEANINGS.get(code) ?? "The request was refused, or it failed.",
      spec,
      failed: true,
    };
  }
  const failed = method === "tools/call" && dig(result, "isError") === true;
  const summary = isRecord(result)
    ? nameOf(result.hostInfo) || summarizeResult({ method }, result)
    : displayValue(result);
  return {
    kind: "result",
    title: failed ? "tool error" : "result",
    summary: clip(summary, 200),
    meaning: VIEW_MEANINGS.get(method)?.[2] ?? "The request succeeded.",
    spec,
    failed,
  };
}

/** Explains the entries of views in their order, and pairs each request with its answer. */
export class ViewSteps {
  /** The open requests of each view, by their sender and id. */
  readonly #open = new Map<number, Map<string, OpenRequest>>();
  /** The requests of views that the host has not passed on to the server yet. */
  #awaitingRelay: OpenRequest[] = [];
  readonly #relayed = new Set<RecordedMessage>();

  constructor(private readonly isGrowing: boolean) {}

  /** Fills in the step of an entry. `index` is the step's place among all steps. */
  explain(entry: EntryOf<"view">, step: Step, index: number): void {
    const { view, sender, text } = entry;
    const open = this.#open.get(view) ?? new Map<string, OpenRequest>();
    this.#open.set(view, open);
    if (entry.closed) return this.#close(open, step, text);
    const message = readJson(text);
    if (!isRecord(message) || message.jsonrpc !== "2.0") return;
    const { id, method, params } = message;
    if (typeof method !== "string" && !("result" in message || "error" in message)) return;
    Object.assign(step, { failed: false, id: id === undefined ? id : clip(show(id), 32) });
    if (typeof method !== "string") {
      const request = this.#take(open, `${sender === "view" ? "host" : "view"} ${show(id)}`);
      Object.assign(step, explainAnswer(request?.method ?? "", message));
      if (!request) return;
      const ms = step.time - request.step.time;
      Object.assign(step, { partner: request.index, ms });
      Object.assign(request.step, { partner: index, ms, unansweredState: undefined });
      return;
    }
    Object.assign(step, explainSent(method, message));
    if (method === "notifications/cancelled") {
      const request = this.#take(open, `${sender} ${show(dig(params, "requestId"))}`);
      step.partner = request?.index;
      if (request) request.step.unansweredState = "cancelled";
    }
    if (id === undefined) return;
    step.unansweredState = this.isGrowing ? "pending" : "unknown";
    const request = { index, step, method, subject: dig(params, "name") ?? dig(params, "uri") };
    open.set(`${sender} ${show(id)}`, request);
    if (typeof request.subject === "string")
      this.#awaitingRelay = [...this.#awaitingRelay.slice(-MAX_AWAITING_RELAY), request];
  }

  /**
   * Moves an MCP message to the topic of apps if the host sent it for a view, or if it answers such a
   * one. The other topics then hold only what the user did, however often a view polls.
   */
  markRelayed(message: RecordedMessage, content: StepContent): void {
    const { kind, from, method, params, request } = message;
    if (kind === "response" && request && this.#relayed.has(request)) {
      if (content.title === "result")
        content.meaning = "The server answers, and the host can hand this to the view.";
      if (content.topic === "tools" || content.topic === "resources") content.topic = "apps";
    }
    const subject = params.name ?? params.uri;
    if (kind !== "request" || from !== "client" || typeof subject !== "string") return;
    // Behind a gateway, the server's name for a tool has a prefix that the view's name lacks.
    const at = this.#awaitingRelay.findIndex(
      (asked) => asked.method === method && subject.endsWith(String(asked.subject)),
    );
    if (at === -1) return;
    this.#awaitingRelay.splice(at, 1);
    this.#relayed.add(message);
    content.topic = "apps";
    content.meaning = "The host passes the view's request on to the server, as one of its own.";
  }

  #take(open: Map<string, OpenRequest>, key: string): OpenRequest | undefined {
    const request = open.get(key);
    open.delete(key);
    this.#awaitingRelay = this.#awaitingRelay.filter((one) => one !== request);
    return request;
  }

  #close(open: Map<string, OpenRequest>, step: Step, reason: string): void {
    for (const [key, request] of open) {
      request.step.unansweredState = request.step.from === "client" ? "unanswered" : "cancelled";
      this.#take(open, key);
    }
    Object.assign(step, {
      kind: "remark",
      title: "removes the view",
      summary: clip(reason, 200),
      meaning: "The view's frame is gone, and its requests that were still open are cancelled.",
      spec: specOf("ui/resource-teardown"),
      failed: false,
    });
  }
}

/** Returns what is known of a view's entry before it is read. Until then it counts as no message. */
export function unreadViewStep({ sender, text }: EntryOf<"view">): StepContent {
  return {
    kind: "junk",
    from: sender === "host" ? "client" : "server",
    party: "view",
    topic: "apps",
    title: "not JSON-RPC",
    summary: clip(text),
    meaning: "This is no JSON-RPC message, so its receiver cannot act on it.",
    spec: specOf(""),
    failed: true,
    text,
  };
}

/** Returns the steps with a blank remark in place of each of a view, so that no index changes. */
export function withoutViewSteps(steps: Step[]): Step[] {
  const blank = { kind: "remark", topic: "apps", title: "", summary: "", meaning: "" } as const;
  return steps.map((step) => {
    const { party, time, connection } = step;
    return party === "view" ? { ...blank, time, connection, heads: [], problems: [] } : step;
  });
}
