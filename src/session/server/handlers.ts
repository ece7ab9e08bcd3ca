import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { isObject } from "../../jsonrpc/json.js";
import { after, type MaybePromise } from "../../primitives/async.js";
import { complete } from "../../primitives/completion.js";
import { principalOf, requireScopes } from "../../primitives/context.js";
import { getPrompt, readStrings } from "../../primitives/prompts.js";
import { findResource, toContents } from "../../primitives/resources.js";
import type { Task } from "../../protocol/questions.js";
import { quote } from "../../protocol/text.js";
import {
  capabilitiesToWire,
  implementationToWire,
  knownFields,
  promptResultToWire,
} from "../../protocol/wire.js";
import { callTool, requireTasks } from "./call-tool.js";
import type { Call } from "./call.js";
import { RunContext } from "./context.js";
import { announcedLists, listen, requireAccess } from "./listen.js";
import { cacheHints, listPrompts, listResources, listTemplates, listTools } from "./lists.js";
import { readResponses, withQuestions } from "./rounds.js";
import type { SessionUpdate } from "./session.js";
import { readLogLevel } from "./terms.js";

/** Serves one method. `subject` is the name, URI or task id that the method table requires. */
export type Handler = (call: Call, subject: string) => MaybePromise<object>;

function initialize({ core, terms, arrival }: Call): object {
  if (!arrival.session?.open(terms, announcedLists(core.capabilities))) {
    throw new RpcError(ErrorCode.InvalidRequest, "This session is already initialized.");
  }
  return {
    protocolVersion: terms.traits.revision,
    capabilities: capabilitiesToWire(core.capabilities, terms.traits),
    serverInfo: implementationToWire(core.info, terms.traits),
    instructions: core.options.instructions,
  };
}

function discover(call: Call): object {
  const { core, terms } = call;
  return {
    supportedVersions: core.revisions.map((traits) => traits.revision),
    capabilities: capabilitiesToWire(core.capabilities, terms.traits),
    instructions: core.options.instructions,
    ...cacheHints(call, core.options.cache, false),
  };
}

function updateSession(call: Call, update: SessionUpdate): MaybePromise<object> {
  return after(call.arrival.session?.update(update), () => ({}));
}

function readResource(call: Call, uri: string): MaybePromise<object> {
  const { caller } = call.arrival;
  const notFound = (): RpcError =>
    new RpcError(call.terms.traits.resourceNotFound, `Resource not found: ${quote(uri)}.`, { uri });
  const found = findResource(call.core.resources.entries, uri);
  if (!found) throw notFound();
  const { resource, variables } = found;
  requireScopes(caller, resource.scopes);
  return withQuestions(call, (params, context) =>
    after(resource.handler(structuredClone(variables), context), (returned) => {
      const result = toContents(resource, uri, returned);
      if (!result) throw notFound();
      // What was read with the help of answers must not be cached.
      const answered = (params.requestState ?? params.inputResponses) !== undefined;
      const personal = Boolean(resource.scopes ?? (call.personal && principalOf(caller)));
      const hints = answered ? undefined : { ...resource.cache, ...result };
      const contents = result.contents.map((one) => knownFields(one, call.terms.traits));
      return { ...result, contents, ...cacheHints(call, hints, personal) };
    }),
  );
}

function fillPrompt(call: Call, name: string): MaybePromise<object> {
  const prompt = call.core.prompts.find(name);
  requireScopes(call.arrival.caller, prompt.scopes);
  return withQuestions(call, async (params, context) =>
    promptResultToWire(await getPrompt(prompt, params.arguments, context), call.terms.traits),
  );
}

async function completeArgument(call: Call): Promise<object> {
  const { ref, argument, context } = call.params;
  if (
    !isObject(argument) ||
    typeof argument.name !== "string" ||
    typeof argument.value !== "string"
  ) {
    throw invalidParams('"argument" needs a string "name" and a string "value".');
  }
  const { type, name, uri } = isObject(ref) ? ref : ({} as Record<string, unknown>);
  const entry =
    (type === "ref/prompt" && typeof name === "string" && call.core.prompts.find(name)) ||
    (type === "ref/resource" && typeof uri === "string" && call.core.resources.find(uri));
  if (!entry)
    throw invalidParams(
      '"ref" must be a ref/prompt with a "name", or a ref/resource with a "uri".',
    );
  requireScopes(call.arrival.caller, entry.scopes);
  const others = readStrings(isObject(context) ? context.arguments : undefined);
  return {
    completion: await complete(
      entry.completers.get(argument.name),
      argument.value,
      others,
      new RunContext(call),
    ),
  };
}

function getTask(call: Call, taskId: string): Promise<Task> {
  requireTasks(call);
  return call.core.tasks.get(taskId, principalOf(call.arrival.caller)?.id);
}

/** What serves each row of the method table. */
export const HANDLERS: ReadonlyMap<string, Handler> = new Map<string, Handler>(
  Object.entries({
    initialize,
    ping: () => ({}),
    "logging/setLevel": (call) =>
      updateSession(call, { logLevel: readLogLevel(call.params.level) }),
    "resources/subscribe": (call, uri) => {
      requireAccess(call, uri);
      return updateSession(call, { subscribe: uri });
    },
    "resources/unsubscribe": (call, uri) => updateSession(call, { unsubscribe: uri }),

    "server/discover": discover,
    "subscriptions/listen": listen,
    "tasks/get": async (call, taskId) => call.core.tasks.collect(await getTask(call, taskId)),
    "tasks/update": async (call, taskId) => {
      await getTask(call, taskId);
      await call.core.tasks.answer(taskId, readResponses(call.params.inputResponses));
      return {};
    },
    "tasks/cancel": async (call, taskId) => {
      await getTask(call, taskId);
      await call.core.tasks.cancel(taskId);
      return {};
    },

    "tools/list": listTools,
    "tools/call": callTool,
    "prompts/list": listPrompts,
    "prompts/get": fillPrompt,
    "resources/list": listResources,
    "resources/templates/list": listTemplates,
    "resources/read": readResource,
    "completion/complete": completeArgument,
  } satisfies Record<string, Handler>),
);
