// Keeps the URIs of mounted upstreams apart. A URI is left as it is wherever that is safe, since
// results and other resources link to it. One that could also mean another server's resource is
// shown as `proxy://PREFIX/URI`. That form can always be read. The bare URI is then refused, so that
// no read reaches the wrong server. A host takes only a `ui://` URI for a view, so there the form is
// `ui://~PREFIX/REST`.
import { VIEW_SCHEME } from "../extensions/apps/protocol.js";
import { invalidParams } from "../jsonrpc/errors.js";
import { matchableParts, matchTemplate } from "../schema/uri-match.js";
import { parseTemplate, type Part } from "../schema/uri-template.js";
import type { Listed } from "../session/server/registry/lists.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";

const SCHEME = "proxy://";
/** A client fetches such a link by itself, so two servers may well mention the same one. */
const WEB_LINK = /^https?:/i;

/** A template, as far as it is needed to tell which URIs it stands for. */
export interface ClaimedTemplate {
  text: string;
  /** The text before its first expression. */
  lead: string;
  parts: Part[] | undefined;
}

/** The URIs that one server is known to have. */
export interface UriClaims {
  /** It is absent for the entries that were registered in this process, which are never renamed. */
  label: string | undefined;
  uris: { has(uri: string): boolean; keys(): Iterable<string> };
  templates: readonly ClaimedTemplate[];
  /** The URIs that its results have linked to. */
  linked?: { has(uri: string): boolean; set(uri: string, value: true, weight: number): void };
  /** It may have resources that it does not list. */
  hasResources: boolean;
}

/** Reads a template. One that cannot be parsed stands for every URI that begins like it. */
export function claimedTemplate(text: string): ClaimedTemplate {
  const [lead = ""] = text.split("{");
  try {
    return { text, lead, parts: matchableParts(parseTemplate(text)) };
  } catch {
    return { text, lead, parts: undefined };
  }
}

/** Gives the form of a server's URI that tells it from another's. */
function aliasOf(label: string, uri: string): string {
  return uri.startsWith(VIEW_SCHEME)
    ? `${VIEW_SCHEME}~${label}/${uri.slice(VIEW_SCHEME.length)}`
    : `${SCHEME}${label}/${uri}`;
}

/** Takes a server's name off a URI. It gives nothing if the URI has another's. */
export function withoutAlias(label: string, uri: string): string | undefined {
  for (const scheme of [VIEW_SCHEME, ""]) {
    const lead = aliasOf(label, scheme);
    if (uri.startsWith(lead)) return scheme + uri.slice(lead.length);
  }
  return isAlias(uri) ? undefined : uri;
}

/** Whether a URI names its server. */
export function isAlias(uri: string): boolean {
  return uri.startsWith(SCHEME) || uri.startsWith(`${VIEW_SCHEME}~`);
}

function fits({ lead, parts }: ClaimedTemplate, uri: string): boolean {
  return parts ? matchTemplate(parts, uri) !== undefined : uri.startsWith(lead);
}

/** Says how strong a claim on a URI is. The router asks this process's own entries first. */
function strengthOf(
  { label, uris, templates, linked }: UriClaims,
  uri: string,
  countsLinks = true,
): number {
  const isListed = uris.has(uri) || templates.some(({ text }) => text === uri);
  if (!isListed && !templates.some((one) => fits(one, uri)))
    return countsLinks && linked?.has(uri) ? 1 : 0;
  return label === undefined ? 3 : isListed ? 2 : 1;
}

/** The URIs of one upstream, among those of the other servers that a caller can reach. */
export class UriRouting {
  constructor(
    private readonly own: UriClaims,
    private readonly rivals: readonly UriClaims[],
  ) {}

  /** Gives the form of a URI that names this upstream. */
  alias(uri: string): string {
    return aliasOf(this.own.label ?? "", uri);
  }

  /** Whether any server is known to have a URI. */
  isClaimed(uri: string): boolean {
    return [this.own, ...this.rivals].some((one) => strengthOf(one, uri) > 0);
  }

  /** Whether a bare URI is this upstream's. It throws if it could as well be another's. */
  isOwn(uri: string): boolean {
    const strength = strengthOf(this.own, uri);
    const equals = this.rivals.filter((one) => strengthOf(one, uri) >= strength);
    if (strength === 0)
      return (
        this.own.hasResources &&
        equals.every((one) => !one.hasResources && strengthOf(one, uri) === 0)
      );
    if (equals.length === 0) return true;
    if (equals.some((one) => strengthOf(one, uri) > strength)) return false;
    const choices = [this.own, ...equals].map(({ label = "" }) =>
      JSON.stringify(aliasOf(label, uri)),
    );
    throw invalidParams(`Several servers have ${quote(uri)}. Use ${choices.join(" or ")}.`);
  }

  /** Gives an entry of the upstream's resources or templates as callers are shown it. */
  listed(entry: Listed, field: "uri" | "uriTemplate"): Listed {
    const uri = entry[field] ?? "";
    const isContested =
      field === "uri" ? !this.#leadsHere(uri) : this.#overlaps(claimedTemplate(uri));
    return isContested || isAlias(uri) ? { ...entry, [field]: this.alias(uri) } : entry;
  }

  /** Gives a URI in one of the upstream's results in a form that leads back to that upstream. */
  link(uri: string): string {
    if (isAlias(uri) || !this.#leadsHere(uri)) return this.alias(uri);
    if (strengthOf(this.own, uri) === 0) this.own.linked?.set(uri, true, uri.length);
    return uri;
  }

  /**
   * Gives the way to show URIs that belong together and that a host may keep, as those of a skill or
   * a view. They stay bare only if any instance would find this upstream by them at any time.
   */
  lasting(uris: readonly string[]): (uri: string) => string {
    const isSettled = (uri: string): boolean =>
      !isAlias(uri) &&
      (this.rivals.length === 0 || (strengthOf(this.own, uri, false) > 0 && this.#leadsHere(uri)));
    return uris.every(isSettled) ? (uri) => uri : (uri) => this.alias(uri);
  }

  #leadsHere(uri: string): boolean {
    const needed = Math.max(strengthOf(this.own, uri), 1);
    return this.rivals.every((one) => strengthOf(one, uri, !WEB_LINK.test(uri)) < needed);
  }

  #overlaps(template: ClaimedTemplate): boolean {
    const beginsAlike = ({ lead }: ClaimedTemplate): boolean =>
      lead.startsWith(template.lead) || template.lead.startsWith(lead);
    return this.rivals.some(
      ({ uris, templates }) =>
        templates.some(beginsAlike) || [...uris.keys()].some((uri) => fits(template, uri)),
    );
  }
}

/** Gives the objects in the result of a call, a prompt or a read whose `uri` names a resource. */
export function linksIn({
  content,
  messages,
  contents,
}: JsonObject): (JsonObject & { uri: string })[] {
  const all = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);
  const blocks = [...all(content), ...all(all(messages).map((message) => message.content))];
  const holders = blocks.map((block) => (block.type === "resource_link" ? block : block.resource));
  return all([...holders, ...all(contents)]).filter(
    (one): one is JsonObject & { uri: string } => typeof one.uri === "string",
  );
}
