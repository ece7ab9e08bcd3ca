// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx
import { FLAT_RESOURCE_URI } from "../app-metadata.js";
import { anyObject, array, boolean, object, oneOf, string, type Shape } from "./shape.js";

/** The lists of origins that a view's `csp` may have. */
export const CSP_LISTS = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

const PERMISSIONS = ["camera", "microphone", "geolocation", "clipboardWrite"];

const optional = (names: string[], shape: Shape): Shape =>
  object(Object.fromEntries(names.map((name) => [`${name}?`, shape])));

/** The `_meta` of a tool. */
export const uiToolMeta = object({
  "ui?": object({ "resourceUri?": string, "visibility?": array(oneOf("model", "app")) }),
  [`${FLAT_RESOURCE_URI}?`]: string,
});

/** The `_meta.ui` of a UI resource, in a listing or on its contents. */
export const uiResourceMeta = object({
  "csp?": optional(CSP_LISTS, array(string)),
  "permissions?": optional(PERMISSIONS, anyObject),
  "domain?": string,
  "prefersBorder?": boolean,
});

/** The settings with which a client declares the extension. */
export const uiClientSettings = object({ mimeTypes: array(string) });
