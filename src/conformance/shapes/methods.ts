// Spec: https://modelcontextprotocol.io/specification/2026-07-28/schema
import { items } from "../../transcript/json.js";
import { isInteger } from "../../transcript/numbers.js";
import { META, SPEC_LOG_LEVELS, STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import { inputRequestShapesOf } from "./input-requests.js";
import { partsOf, type Parts } from "./parts.js";
import {
  all,
  anyObject,
  anything,
  array,
  boolean,
  either,
  integer,
  is,
  number,
  object,
  oneOf,
  record,
  string,
  tagged,
  type Fields,
  type Shape,
} from "./shape.js";
import { skillEntryShape } from "./skills.js";
import * as format from "./formats.js";

/** The shapes of one revision's messages. */
export interface Shapes {
  /**
   * For each method, the shape of its request or notification, apart from the JSON-RPC envelope.
   */
  calls: Map<string, Shape>;
  /** For each method, the shape of its complete result. */
  results: Map<string, Shape>;
  /** The shape of the members that every result has. */
  anyResult: Shape;
  inputRequired: Shape;
  createdTask: Shape;
  /** The errors whose `data` has a shape, by code. */
  errors: Map<unknown, Shape>;
}

/** A method's parameters and its result. */
type Signatures = Record<string, [params: Fields, result: Fields]>;

const level = oneOf(...SPEC_LOG_LEVELS);
const filter = object({
  "toolsListChanged?": boolean,
  "promptsListChanged?": boolean,
  "resourcesListChanged?": boolean,
  "resourceSubscriptions?": array(string),
  "taskIds?": array(string),
});
const task = {
  taskId: string,
  status: oneOf("working", "input_required", "completed", "failed", "cancelled"),
  "statusMessage?": string,
  createdAt: format.timestamp,
  lastUpdatedAt: format.timestamp,
  ttlMs: is("an integer or null", (value) => value === null || isInteger(value)),
  "pollIntervalMs?": integer,
};
const cacheHints = {
  ttlMs: is("an integer from 0", (ms) => isInteger(ms) && Number(ms) >= 0, "cache-hints"),
  cacheScope: is(
    '"public" or "private"',
    (scope) => scope === "public" || scope === "private",
    "cache-hints",
  ),
};

/**
 * Returns the shape of a message with these `params`, which are optional if all their members are.
 */
function withParams(...forms: Fields[]): Shape {
  const optional = forms.every((form) => Object.keys(form).every((name) => name.endsWith("?")));
  return object({ [optional ? "params?" : "params"]: either(...forms.map(object)) });
}

function featureRequests(parts: Parts, retry: Fields): Signatures {
  const { from } = parts;
  const cached = from(STATELESS, cacheHints);
  const list = (fields: Fields): [Fields, Fields] => [
    { "cursor?": string },
    { ...fields, "nextCursor?": string, ...cached },
  ];
  const reference = tagged("type", {
    "ref/prompt": object({ name: string, ...from("2025-06-18", { "title?": string }) }),
    "ref/resource": object({ uri: format.uriTemplate }),
  });
  const few = is("at most 100 values", (values) => items(values).length <= 100, "completion-limit");
  const completion = object({
    values: all(array(string), few),
    "total?": integer,
    "hasMore?": boolean,
  });
  const message = object({ role: parts.role, content: parts.content });
  return {
    "tools/list": list({ tools: array(parts.tool) }),
    "prompts/list": list({ prompts: array(parts.prompt) }),
    "resources/list": list({ resources: array(parts.resource) }),
    "resources/templates/list": list({ resourceTemplates: array(parts.template) }),
    "tools/call": [
      { name: string, "arguments?": anyObject, ...retry },
      {
        content: array(parts.content),
        "isError?": boolean,
        ...from("2025-06-18", { "structuredContent?": parts.structured }),
      },
    ],
    "prompts/get": [
      { name: string, "arguments?": record(string), ...retry },
      { "description?": string, messages: array(message) },
    ],
    "resources/read": [
      { uri: format.uri, ...retry },
      { contents: array(parts.contents), ...cached },
    ],
    "completion/complete": [
      {
        ref: reference,
        argument: object({ name: string, value: string }),
        ...from("2025-06-18", { "context?": object({ "arguments?": record(string) }) }),
      },
      { completion },
    ],
    "skills/list": list({ skills: array(skillEntryShape) }),
    "skills/get": [{ uri: format.uri }, { skill: skillEntryShape, ...cached }],
    "resources/directory/read": [
      { uri: format.uri, "cursor?": string },
      { resources: array(parts.resource), "nextCursor?": string },
    ],
  };
}

function handshakeRequests(parts: Parts): Signatures {
  const { implementation, clientCapabilities, serverCapabilities } = parts;
  return {
    initialize: [
      { protocolVersion: string, capabilities: clientCapabilities, clientInfo: implementation },
      {
        protocolVersion: string,
        capabilities: serverCapabilities,
        serverInfo: implementation,
        "instructions?": string,
      },
    ],
    ping: [{}, {}],
    "logging/setLevel": [{ level }, {}],
    "resources/subscribe": [{ uri: format.uri }, {}],
    "resources/unsubscribe": [{ uri: format.uri }, {}],
  };
}

function statelessRequests(parts: Parts, inputResponses: Shape): Signatures {
  const offer = { supportedVersions: array(string), capabilities: parts.serverCapabilities };
  return {
    "server/discover": [{}, { ...offer, "instructions?": string, ...cacheHints }],
    "subscriptions/listen": [
      { notifications: filter },
      { _meta: object({ [META.subscription]: format.id }) },
    ],
    "tasks/get": [{ taskId: string }, task],
    "tasks/update": [{ taskId: string, inputResponses }, {}],
    "tasks/cancel": [{ taskId: string }, {}],
  };
}

function notifications({ from }: Parts, revision: SpecRevision): Record<string, Fields> {
  // Only 2025-11-25 lets the id be left out, because of its experimental tasks.
  const requestId = revision === "2025-11-25" ? "requestId?" : "requestId";
  return {
    cancelled: { [requestId]: format.id, "reason?": string },
    progress: {
      progressToken: format.id,
      progress: number,
      "total?": number,
      ...from("2025-03-26", { "message?": string }),
    },
    message: { level, "logger?": string, data: anything },
    "resources/updated": { uri: format.uri },
    "resources/list_changed": {},
    "tools/list_changed": {},
    "prompts/list_changed": {},
    ...(revision === "2025-11-25" && { "elicitation/complete": { elicitationId: string } }),
    ...(revision === STATELESS
      ? { "subscriptions/acknowledged": { notifications: filter }, tasks: task }
      : { initialized: {}, "roots/list_changed": {} }),
  };
}

function build(revision: SpecRevision): Shapes {
  const parts = partsOf(revision);
  const { from, meta, implementation, clientCapabilities } = parts;
  const stateless = revision === STATELESS;
  const inputShapes = [...inputRequestShapesOf(parts, revision)];
  const inputResponses = record(
    either(...inputShapes.map(([, { result: resultFields }]) => object(resultFields))),
  );
  const asked = inputShapes.map(([method, { forms }]) => [method, withParams(...forms)] as const);
  const inputRequests = record(tagged("method", Object.fromEntries(asked)));
  const retry = from(STATELESS, { "inputResponses?": inputResponses, "requestState?": string });

  const statelessMeta = from(STATELESS, {
    [META.version]: string,
    [META.capabilities]: clientCapabilities,
    [`${META.clientInfo}?`]: implementation,
    [`${META.logLevel}?`]: level,
  });
  const request = {
    [stateless ? "_meta" : "_meta?"]: meta({ "progressToken?": format.id, ...statelessMeta }),
  };
  const notification = {
    "_meta?": meta(from(STATELESS, { [`${META.subscription}?`]: format.id })),
  };
  const result = {
    "_meta?": meta(from(STATELESS, { [`${META.serverInfo}?`]: implementation })),
    ...from(STATELESS, {
      resultType: is("a string", (type) => typeof type === "string", "result-type"),
    }),
  };

  const calls = new Map<string, Shape>();
  const results = new Map<string, Shape>();
  const signatures = {
    ...featureRequests(parts, retry),
    ...(stateless ? statelessRequests(parts, inputResponses) : handshakeRequests(parts)),
  };
  for (const [method, [params, fields]] of Object.entries(signatures)) {
    calls.set(method, withParams({ ...request, ...params }));
    results.set(method, object({ ...result, ...fields }));
  }
  for (const [method, { forms, result: resultFields }] of stateless ? [] : inputShapes) {
    calls.set(method, withParams(...forms.map((form) => ({ ...request, ...form }))));
    results.set(method, object({ ...result, ...resultFields }));
  }
  for (const [name, params] of Object.entries(notifications(parts, revision))) {
    calls.set(`notifications/${name}`, withParams({ ...notification, ...params }));
  }

  if (revision === "2025-11-25") {
    const cancelled = { ...notification, ...notifications(parts, revision).cancelled };
    calls.set("notifications/cancelled", object({ params: object(cancelled) }));
  }

  const errors = new Map<unknown, Shape>();
  if (stateless) {
    const detail = tagged("status", {
      working: anyObject,
      cancelled: anyObject,
      input_required: object({ inputRequests }),
      completed: object({ result: anyObject }),
      failed: object({ error: object({ code: integer, message: string }) }),
    });
    results.set("tasks/get", all(object({ ...result, ...task }), detail));
    calls.set(
      "notifications/tasks",
      object({ params: all(object({ ...notification, ...task }), detail) }),
    );
    errors.set(-32021, object({ data: object({ requiredCapabilities: clientCapabilities }) }));
    errors.set(-32022, object({ data: object({ supported: array(string), requested: string }) }));
  } else if (revision === "2025-11-25") {
    const urlForm = object(new Map(inputShapes).get("elicitation/create")?.forms[1] ?? {});
    errors.set(-32042, object({ data: object({ elicitations: array(urlForm) }) }));
  }
  return {
    calls,
    results,
    errors,
    anyResult: object(result),
    inputRequired: object({ ...result, "inputRequests?": inputRequests, "requestState?": string }),
    createdTask: object({ ...result, ...task }),
  };
}

const built = new Map<SpecRevision, Shapes>();

/** Returns the shapes of the messages that a revision defines. */
export function shapesOf(revision: SpecRevision): Shapes {
  const shapes = built.get(revision) ?? build(revision);
  built.set(revision, shapes);
  return shapes;
}
