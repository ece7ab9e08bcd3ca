// Resources are data that an application reads, each under a URI or a URI template.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/resources
import { validateCacheHints } from "../protocol/cache-hints.js";
import type {
  CacheHints,
  ReadResourceResult,
  Resource,
  ResourceContents,
  ResourceTemplate,
} from "../protocol/types.js";
import { matchableParts, matchTemplate, type Value } from "../schema/uri-match.js";
import { parseTemplate, type Part } from "../schema/uri-template.js";
import type { TemplateVariables } from "../schema/uri-variables.js";
import type { MaybePromise } from "../util/async.js";
import { toBase64 } from "../util/encoding.js";
import { stringifyJson } from "../util/json/stringify.js";
import { isObject } from "../util/json/values.js";
import { RESOURCE_OPTIONS } from "../util/option-names.js";
import { defineCompleters, type Completer } from "./completion.js";
import { isResourceContents, readContents, validateAnnotations } from "./content.js";
import type { AccessOptions, RequestContext, ResourceContext } from "./context.js";
import { validateDefinition } from "./registry.js";

/** A resource's or template's definition in the spec's own field names, and how it is served. */
export interface ResourceOptions<Locals = object>
  extends Omit<Resource, "uri" | "name">, AccessOptions<Locals> {
  /** The default name is the URI. */
  name?: string;
  /** A template can list resources, which `resources/list` then shows. */
  list?: (context: RequestContext<Locals>) => MaybePromise<readonly Resource[]>;
  /** A template can suggest values for each of its variables. */
  complete?: Readonly<Record<string, Completer<Locals>>>;
  /** How long what is read stays fresh. The default is not at all, and private. */
  cache?: CacheHints;
}

/** Returns text, bytes, a ready result, other JSON, or nothing for "not found". */
export type ResourceHandler<Uri extends string = string, Locals = object> = (
  variables: TemplateVariables<Uri>,
  context: ResourceContext<Locals>,
) => unknown;

/** A registered resource or template. */
export interface ResourceEntry extends Pick<ResourceOptions, "list" | "cache">, AccessOptions {
  definition: Resource | ResourceTemplate;
  /** The parsed template. A single resource has none. */
  template: readonly Part[] | undefined;
  completers: Map<string, Completer | undefined>;
  handler: ResourceHandler;
}

/** Checks a registration and builds its entry. */
export function defineResource(
  uri: string,
  options: ResourceOptions,
  handler: ResourceHandler,
): ResourceEntry {
  validateDefinition(options, RESOURCE_OPTIONS);
  const { list, complete, cache, visible, scopes, name = uri, ...described } = options;
  const parts = parseTemplate(uri);
  const names = parts.flatMap((part) =>
    typeof part === "string" ? [] : part.variables.map((one) => one.name),
  );
  const isTemplate = names.length > 0;
  if (!/^([a-z][a-z\d+.-]*:|\{)/i.test(uri))
    throw new Error('a URI starts with a scheme, such as "docs://"');
  if (list && !isTemplate) throw new Error('only a template can have "list"');
  validateCacheHints(cache);
  validateAnnotations(options.annotations);
  return {
    definition: isTemplate ? { ...described, uriTemplate: uri, name } : { ...described, uri, name },
    template: isTemplate ? matchableParts(parts) : undefined,
    completers: defineCompleters(complete, names),
    list,
    cache,
    visible,
    scopes,
    handler,
  };
}

/** A resource or a template that serves a URI, and the variables that the URI gives it. */
export interface ResourceMatch {
  resource: ResourceEntry;
  variables: Record<string, Value>;
}

/** Gives all that could serve a URI: the resource of that name, then each template that matches. */
export function* matchResources(
  entries: ReadonlyMap<string, ResourceEntry>,
  uri: string,
): Generator<ResourceMatch, undefined> {
  const exact = entries.get(uri);
  if (exact && !exact.template) yield { resource: exact, variables: {} };
  for (const resource of entries.values()) {
    const variables = resource.template && matchTemplate(resource.template, uri);
    if (variables) yield { resource, variables };
  }
}

const RESULT_FIELDS = new Set(["contents", "ttlMs", "cacheScope", "_meta", "resultType"]);

/** Turns whatever a handler returned into a result, or nothing if there is no such resource. */
export function toContents(
  { definition }: ResourceEntry,
  uri: string,
  returned: unknown,
): ReadResourceResult | undefined {
  const { mimeType, _meta } = definition;
  // A host may never list a resource, so what it needs to know comes with the contents too.
  const own = { uri, ...(_meta && { _meta }) };
  if (returned === undefined || returned === null) return undefined;
  if (typeof returned === "string") {
    return { contents: [{ ...own, mimeType: mimeType ?? "text/plain", text: returned }] };
  }
  if (returned instanceof Uint8Array || returned instanceof ArrayBuffer) {
    const blob = toBase64(new Uint8Array(returned));
    return { contents: [{ ...own, mimeType: mimeType ?? "application/octet-stream", blob }] };
  }
  if (
    isObject(returned) &&
    Array.isArray(returned.contents) &&
    returned.contents.every(isResourceContents) &&
    // Data may have an empty list called `contents` too.
    (returned.contents.length > 0 || Object.keys(returned).every((key) => RESULT_FIELDS.has(key)))
  ) {
    validateCacheHints(returned);
    const withMeta = (one: ResourceContents): ResourceContents =>
      _meta && one.uri === uri ? { ...one, _meta: { ..._meta, ...one._meta } } : one;
    return { ...returned, contents: returned.contents.map(readContents).map(withMeta) };
  }
  return {
    contents: [{ ...own, mimeType: mimeType ?? "application/json", text: stringifyJson(returned) }],
  };
}
