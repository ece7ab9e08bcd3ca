import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { complete } from "../../primitives/completion.js";
import { principalOf, requireScopes } from "../../primitives/context.js";
import { getPrompt, readStrings } from "../../primitives/prompts.js";
import { findResource, toContents } from "../../primitives/resources.js";
import type { Task } from "../../protocol/input-requests.js";
import {
  capabilitiesToWire,
  implementationToWire,
  knownFields,
  promptResultToWire,
} from "../../protocol/wire.js";
import { andThen, type MaybePromise } from "../../util/async.js";
import { isObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import type { ServerCall } from "./call.js";
import { callTool, requireTasks } from "./call-tool.js";
import { HandlerContext } from "./context.js";
import { cacheHints, listPrompts, listResources, listTemplates, listTools } from "./lists.js";
import { readResponses, withQuestions } from "./multi-round-trip.js";
import type { SessionUpdate } from "./session.js";
import { readLogLevel } from "./settings.js";
import { announcedLists, listen, requireAccess } from "./subscriptions.js";

/** Serves one method. `subject` is the name, URI or task id that the method table requires. */
export type Handler = (call: ServerCall, subject: string) => MaybePromise<object>;

function initialize({ core: core, settings: terms, arrival: arrival }: ServerCall): object {
  if (!arrival.session?.open(terms, announcedLists(core.capabilities))) {
    throw new RpcError(ErrorCode.InvalidRequest, "This session is already initialized.");
  }
  return {
    protocolVersion: terms.features.revision,
    capabilities: capabilitiesToWire(core.capabilities, terms.features),
    serverInfo: implementationToWire(core.info, terms.features),
    instructions: core.options.instructions,
  };
}

function discover(call: ServerCall): object {
  const { core: core, settings: terms } = call;
  return {
    supportedVersions: core.revisions.map((features) => features.revision),
    capabilities: capabilitiesToWire(core.capabilities, terms.features),
    instructions: core.options.instructions,
    ...cacheHints(call, core.options.cache, false),
  };
}

function updateSession(call: ServerCall, update: SessionUpdate): MaybePromise<object> {
  return andThen(call.arrival.session?.update(update), () => ({}));
}

function readResource(call: ServerCall, uri: string): MaybePromise<object> {
  const { caller } = call.arrival;
  const notFound = (): RpcError =>
    new RpcError(call.settings.features.resourceNotFound, `Resource not found: ${quote(uri)}.`, {
      uri,
    });
  const found = findResource(call.core.resources.entries, uri);
  if (!found) throw notFound();
  const { resource, variables } = found;
  requireScopes(caller, resource.scopes);
  return withQuestions(call, (params, context) =>
    andThen(resource.handler(structuredClone(variables), context), (returned) => {
      const result = toContents(resource, uri, returned);
      if (!result) throw notFound();
      // What was read with the help of answers must not be cached.
      const answered = (params.requestState ?? params.inputResponses) !== undefined;
      const personal = Boolean(resource.scopes ?? (call.personal && principalOf(caller)));
      const hints = answered ? undefined : { ...resource.cache, ...result };
      const contents = result.contents.map((one) => knownFields(one, call.settings.features));
      return { ...result, contents, ...cacheHints(call, hints, personal) };
    }),
  );
}

function fillPrompt(call: ServerCall, name: string): MaybePromise<object> {
  const prompt = call.core.prompts.find(name);
  requireScopes(call.arrival.caller, prompt.scopes);
  return withQuestions(call, async (params, context) =>
    promptResultToWire(await getPrompt(prompt, params.arguments, context), call.settings.features),
  );
}

async function completeArgument(call: ServerCall): Promise<object> {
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
      new HandlerContext(call),
    ),
  };
}

function getTask(call: ServerCall, taskId: string): Promise<Task> {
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
