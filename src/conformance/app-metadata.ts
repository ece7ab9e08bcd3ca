// What the probes and the rules of MCP Apps both have to recognise: a client's declaration, and a
// tool's link to its view.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx
import { dig, isRecord, type JsonRecord } from "../transcript/json.js";

/** The identifier of the extension. */
export const UI_EXTENSION_ID = "io.modelcontextprotocol/ui";

/** The media type of a UI resource. */
export const UI_RESOURCE_TYPE = "text/html;profile=mcp-app";

/** The deprecated key of a tool's `_meta` that names its UI resource. */
export const FLAT_RESOURCE_URI = "ui/resourceUri";

/** Returns a client's settings for the extension, or `undefined` if it did not declare it. */
export function uiSettingsIn(capabilities: unknown): unknown {
  return dig(capabilities, "extensions", UI_EXTENSION_ID);
}

/** Returns the URIs that a tool gives for its view, under the present key and the deprecated one. */
export function viewLinksOf({ _meta }: JsonRecord): string[] {
  const links = new Set([dig(_meta, "ui", "resourceUri"), dig(_meta, FLAT_RESOURCE_URI)]);
  return [...links].filter((link) => typeof link === "string");
}

/**
 * Whether a tool has metadata of the extension. The key `ui` has no prefix, so a server that knows
 * nothing of the extension may use it for something else.
 */
export function hasUiMetadata({ _meta }: JsonRecord): boolean {
  const ui = dig(_meta, "ui");
  if (dig(_meta, FLAT_RESOURCE_URI) !== undefined) return true;
  if (typeof ui === "string") return ui.startsWith("ui://");
  return isRecord(ui) && ["resourceUri", "visibility", "csp"].some((name) => name in ui);
}
