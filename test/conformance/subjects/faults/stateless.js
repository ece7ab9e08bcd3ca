// Faults in subscriptions, rounds and tasks.
import {
  CALLS,
  call,
  fault,
  only,
  GROWS,
  instead,
  key,
  offer,
  result,
  errorWith,
  STDIO,
} from "./make.js";

const ACK = "notifications/subscriptions/acknowledged";
const ASKING = { resultType: "input_required", requestState: "s" };
const RETRIES = [CALLS, "odd retries"];
const FILTERS = [CALLS, "subscribe", "partial filters"];
const asking = (change) => result("ask", (given) => given.inputRequests && change(given));
const answers = (_, { params }) => Object.keys(params?.inputResponses ?? { 0: 0, 1: 1 });

export const statelessFaults = [
  fault(
    "subscriptions.acknowledged",
    "a change comes first",
    "subscribe",
    call(ACK, (ack) => [{ ...ack, method: "notifications/tools/list_changed" }, ack]),
  ),
  fault(
    "subscriptions.shape",
    "no filter",
    "subscribe",
    call(ACK, ({ params }) => delete params.notifications),
  ),
  fault(
    "subscriptions.subset",
    "more",
    "subscribe",
    call(ACK, ({ params }) => (params.notifications.resourcesListChanged = true)),
  ),
  fault(
    "subscriptions.tagged",
    "as text",
    "subscribe",
    call(ACK, ({ params }) => (params._meta[key("subscriptionId")] += "")),
  ),
  fault("subscriptions.only-requested", "everything", [CALLS, "subscribe"], GROWS, {
    omits: "filter",
  }),
  fault("subscriptions.only-requested", "false counts as true", FILTERS, GROWS, {
    omits: "false filters",
  }),
  fault("subscriptions.only-requested", "a URI is matched by prefix", FILTERS, GROWS, {
    omits: "whole URIs",
  }),
  fault(
    "subscriptions.tagged",
    "the id 0 is taken for none",
    ["subscribe", "odd subscription ids"],
    call(ACK, ({ params }) => (params._meta[key("subscriptionId")] ||= undefined)),
  ),
  fault(
    "subscriptions.supported",
    "grants any filter",
    "subscribe",
    offer((all) => delete all.resources.subscribe),
  ),
  fault(
    "subscriptions.ends",
    "goes on",
    ["subscribe", CALLS, "bare calls", "unsubscribe"],
    GROWS,
    STDIO,
    { omits: "cancelling" },
  ),
  fault(
    "rounds.shape",
    "a state that is no string",
    CALLS,
    only("ask"),
    asking((given) => (given.requestState = 7)),
  ),
  fault(
    "rounds.not-empty",
    "empty",
    CALLS,
    only("ask"),
    asking((given) => delete given.inputRequests && delete given.requestState),
  ),
  fault(
    "rounds.methods",
    "on a list",
    [],
    instead((_, { method }) => method === "prompts/list", ASKING),
  ),
  fault("rounds.missing-capability", "names none", [CALLS, "bare calls"], only("ask"), {
    onSend: ({ error }) => void (error?.code === -32021 && (error.data.requiredCapabilities = {})),
  }),
  fault(
    "rounds.missing-capability",
    "another code",
    [CALLS, "bare calls"],
    only("ask"),
    instead(errorWith("No way to ask"), -32603),
  ),
  fault(
    "rounds.retry-accepted",
    "strict",
    RETRIES,
    only("ask"),
    instead((...heard) => answers(...heard).some((name) => name.includes("no-such")), -32602),
  ),
  fault(
    "rounds.asks-again",
    "refuses",
    RETRIES,
    only("ask"),
    instead((...heard) => answers(...heard).length === 0, -32602),
  ),
  fault("tasks.negotiated", "for anyone", [CALLS, "bare calls"], only("export"), {
    omits: "task negotiation",
  }),
  fault(
    "tasks.shape",
    "no ttlMs",
    CALLS,
    only("export"),
    result("tasks/get", (task) => delete task.ttlMs),
  ),
  fault(
    "tasks.durable",
    "not yet stored",
    CALLS,
    only("export"),
    instead((_, { method }) => method === "tasks/get", -32602),
  ),
  fault("tasks.final", "cancelled after completing", CALLS, only("export"), { omits: "finality" }),
  fault(
    "tasks.result",
    "bare text",
    CALLS,
    only("export"),
    result("tasks/get", (task) => task.result && (task.result.content = "text")),
  ),
  fault(
    "tasks.question-keys",
    "one key for two",
    CALLS,
    only("export"),
    result("tasks/get", (task) => {
      const inputRequests = { a: { method: "roots/list", params: {} } };
      if (task.result) Object.assign(task, { status: "input_required", inputRequests });
    }),
  ),
  fault(
    "tasks.acknowledged",
    "with the task",
    CALLS,
    only("export"),
    result("tasks/cancel", (given) => (given.status = "cancelled")),
  ),
  fault(
    "tasks.unknown-get",
    "-32603",
    "tasks",
    instead(errorWith("No such task", "tasks/get"), -32603),
  ),
  fault(
    "tasks.unknown-change",
    "accepted",
    "tasks",
    instead(errorWith("No such task", "tasks/cancel"), { resultType: "complete" }),
  ),
  fault("tasks.undeclared", "served", [CALLS, "tasks"], only("export"), {
    omits: "task capability",
  }),
  fault(
    "tasks.unguessable",
    "counted",
    CALLS,
    only("export"),
    result("export", (task) => task.taskId && (task.taskId = "task-1")),
  ),
];
