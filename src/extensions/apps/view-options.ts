// The options of a view. They are checked at once, since a host would only show an empty frame.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#ui-resource-format
import type { RequestContext } from "../../primitives/context.js";
import type { MaybePromise } from "../../util/async.js";
import { isObject } from "../../util/json/values.js";
import { validateOptionNames } from "../../util/options.js";
import { quote } from "../../util/text.js";
import {
  CSP_FIELDS,
  isCspOrigin,
  VIEW_PERMISSIONS,
  type ToolVisibility,
  type ViewMeta,
} from "./protocol.js";

/** A tool's view, and who may call the tool. */
export interface ViewOptions<Locals = object> extends ViewMeta {
  /** The whole page, or a function that gives it for each read. */
  html?: string | ((context: RequestContext<Locals>) => MaybePromise<string>);
  /**
   * The default is `ui://SERVER/TOOL`. Without `html`, it names a view that is registered already.
   */
  uri?: string;
  /** Who may call the tool. The default is both the model and this server's views. */
  visibility?: readonly ToolVisibility[];
}

const OF_THE_PAGE = ["csp", "permissions", "domain", "prefersBorder"] as const;
const NAMES = [
  ...["html", "uri", "visibility", "domain", "prefersBorder"],
  { csp: CSP_FIELDS, permissions: VIEW_PERMISSIONS },
];

function problemOf(options: ViewOptions): string | undefined {
  const { html, uri, visibility, csp = {}, permissions = {}, domain, prefersBorder } = options;
  if (html === undefined) {
    const stray = OF_THE_PAGE.find((name) => options[name] !== undefined);
    if (stray) return `has "${stray}", which belongs with the "html" that it is for`;
    if (uri === undefined && visibility === undefined) return 'needs "html", "uri" or "visibility"';
  } else if (typeof html !== "function" && !(typeof html === "string" && html.includes("<")))
    return 'takes as "html" the text of a page, such as readFileSync(path, "utf8") gives';
  if (uri !== undefined && !(typeof uri === "string" && /^ui:\/\/[^\s{}]+$/.test(uri)))
    return 'takes a "uri" that begins with ui:// and has no spaces or variables';
  const isCaller = (one: unknown): boolean => one === "model" || one === "app";
  if (visibility !== undefined)
    if (!Array.isArray(visibility) || visibility.length === 0 || !visibility.every(isCaller))
      return 'takes as "visibility" a list with "model", "app" or both';
  if (!isObject(csp)) return 'takes a "csp" such as { connectDomains: ["https://example.com"] }';
  for (const [field, origins = []] of Object.entries(csp)) {
    if (!Array.isArray(origins)) return `takes as "${field}" a list of origins`;
    const wrong = origins.findIndex((origin) => !isCspOrigin(origin));
    if (wrong >= 0)
      return `has ${quote(origins[wrong])} in "${field}", where an origin such as "https://example.com" belongs`;
  }
  if (!isObject(permissions) || !Object.values(permissions).every((one = {}) => isObject(one)))
    return 'takes "permissions" such as { camera: {} }';
  if (domain !== undefined && typeof domain !== "string") return 'takes a string as "domain"';
  if (prefersBorder !== undefined && typeof prefersBorder !== "boolean")
    return 'takes true or false as "prefersBorder"';
  return undefined;
}

/** Throws unless the options of a view can be used. */
export function validateViewOptions(options: ViewOptions): void {
  if (!isObject(options)) throw new TypeError("view takes options such as { html }.");
  validateOptionNames("view", options, NAMES);
  const problem = problemOf(options);
  if (problem) throw new TypeError(`view ${problem}.`);
}
