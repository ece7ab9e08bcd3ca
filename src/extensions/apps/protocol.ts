// MCP Apps: a tool links to a view, which is an HTML resource that the host shows in a sandbox.
// This file has what servers and hosts share: the capability, and the metadata of tools and views.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx
import type { ClientCapabilities, Tool } from "../../protocol/types.js";
import { isObject } from "../../util/json/values.js";

/** The key under which a host declares the extension. */
export const APPS_ID = "io.modelcontextprotocol/ui";

/** The version of the messages between a view and its host. */
export const APPS_VERSION = "2026-01-26";

/** The media type of a view. */
export const VIEW_MEDIA_TYPE = "text/html;profile=mcp-app";

/** What the URI of every view begins with. */
export const VIEW_SCHEME = "ui://";

/** The key of `_meta` under which older servers and hosts have a tool's link to its view. */
export const FLAT_VIEW_LINK = "ui/resourceUri";

/** What a client that shows views declares. Give it as the `capabilities` of a `Client`. */
export const APPS_CAPABILITIES: ClientCapabilities = {
  extensions: { [APPS_ID]: { mimeTypes: [VIEW_MEDIA_TYPE] } },
};

/** Gives a client's capabilities with those of `APPS_CAPABILITIES` among them. */
export function withApps(own: ClientCapabilities | undefined): ClientCapabilities {
  return { ...own, extensions: { ...APPS_CAPABILITIES.extensions, ...own?.extensions } };
}

/** Who may call a tool: the model, or a view of the same server. */
export type ToolVisibility = "model" | "app";

/** The origins that a view may reach. It may reach no others. */
export interface ViewCsp {
  /** For `fetch`, `XMLHttpRequest` and WebSockets. */
  connectDomains?: readonly string[];
  /** For scripts, styles, images, fonts and media. */
  resourceDomains?: readonly string[];
  /** For frames within the view. */
  frameDomains?: readonly string[];
  /** For its `base` element. */
  baseUriDomains?: readonly string[];
}

/** The fields of `ViewCsp`. */
export const CSP_FIELDS = [
  "connectDomains",
  "resourceDomains",
  "frameDomains",
  "baseUriDomains",
] as const;

/** The browser's features that a view can ask for. */
export const VIEW_PERMISSIONS = ["camera", "microphone", "geolocation", "clipboardWrite"] as const;

/** What a view says of itself in `_meta.ui`. */
export interface ViewMeta {
  csp?: ViewCsp;
  /** The browser's features that it asks for, each as `{}`. A host may grant none. */
  permissions?: Partial<Record<(typeof VIEW_PERMISSIONS)[number], Record<string, never>>>;
  /** The origin that it wants to run on, in the form that the host's own docs give. */
  domain?: string;
  /** Whether the host should draw a border and a background. */
  prefersBorder?: boolean;
}

/** Whether a client has declared that it shows views. */
export function showsViews({ extensions }: ClientCapabilities): boolean {
  const declared = extensions?.[APPS_ID];
  const types = isObject(declared) && declared.mimeTypes;
  return Array.isArray(types) && types.some(isViewMediaType);
}

/** Whether a media type is that of a view. Case, spaces and quotes make no difference to one. */
export function isViewMediaType(type: unknown): boolean {
  return typeof type === "string" && type.replace(/[ \t"]/g, "").toLowerCase() === VIEW_MEDIA_TYPE;
}

/** Whether a text is an origin for a view's CSP. Anything more could add rules to that policy. */
export function isCspOrigin(text: unknown): boolean {
  const origin =
    /^((https?|wss?):\/\/)?((\*\.)?[a-z\d-]+(\.[a-z\d-]+)*)(:(\d{1,5}|\*))?(\/[\w./~%-]*)?$/i;
  return typeof text === "string" && origin.test(text);
}

/** Gives the URI of a tool's view, if it has one. */
export function viewUriOf({ _meta }: Pick<Tool, "_meta">): string | undefined {
  const uri = (isObject(_meta?.ui) ? _meta.ui.resourceUri : undefined) ?? _meta?.[FLAT_VIEW_LINK];
  return typeof uri === "string" ? uri : undefined;
}

/** Gives a tool whose link to its view has been changed, in each of the places where it has one. */
export function withViewUri(tool: Tool, change: (uri: string) => string): Tool {
  if (viewUriOf(tool) === undefined) return tool;
  const _meta = { ...tool._meta };
  const { ui, [FLAT_VIEW_LINK]: flat } = _meta;
  if (isObject(ui) && typeof ui.resourceUri === "string")
    _meta.ui = { ...ui, resourceUri: change(ui.resourceUri) };
  if (typeof flat === "string") _meta[FLAT_VIEW_LINK] = change(flat);
  return { ...tool, _meta };
}

/** Whether the model, or a view, may call a tool. Both may, unless the tool says otherwise. */
export function isVisibleTo({ _meta }: Pick<Tool, "_meta">, caller: ToolVisibility): boolean {
  const visibility = isObject(_meta?.ui) ? _meta.ui.visibility : undefined;
  return visibility == null || [visibility].flat().includes(caller);
}

/** Whether a tool says that it is only for views, in the one way that no host can misread. */
export function isOnlyForViews({ _meta }: Pick<Tool, "_meta">): boolean {
  const visibility = isObject(_meta?.ui) && _meta.ui.visibility;
  return Array.isArray(visibility) && visibility.length === 1 && visibility[0] === "app";
}
