// What the page, the sandbox proxy and the view's loader have to agree on.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#reserved-messages-sandbox-proxy

/** The start of every method that is between the host and the proxy, and is never passed on. */
export const SANDBOX_METHODS = "ui/notifications/sandbox-";

/** The proxy sends this when it can take the view's HTML. */
export const PROXY_READY = `${SANDBOX_METHODS}proxy-ready`;

/** The host sends the view's HTML in this. */
export const RESOURCE_READY = `${SANDBOX_METHODS}resource-ready`;

/** This is the inspector's own. The proxy sends it with a `SandboxReport`. */
export const SANDBOX_REPORT = `${SANDBOX_METHODS}report`;

/** The loader posts this to the proxy, with the port on which it wants the HTML. */
export const LOADER_READY = `${SANDBOX_METHODS}loader-ready`;

/**
 * What a view may do. Without `allow-forms`, a form would not even fire its `submit` event. It is the
 * CSP that keeps a form from being sent.
 */
export const VIEW_SANDBOX_FLAGS = "allow-scripts allow-forms";

/** The longest id that a view's request may have. */
const MAX_ID_LENGTH = 1000;

/** Whether a value can be the id of a view's request. */
export function isViewRequestId(id: unknown): id is string | number {
  return typeof id === "number" || (typeof id === "string" && id.length <= MAX_ID_LENGTH);
}

/**
 * What the CSP has `blocked`, an `error` of the view's script, why a message was `withheld`, or why
 * the view has to be `stopped`.
 */
export type SandboxReport =
  | { kind: "blocked"; directive: string; text: string }
  | { kind: "withheld"; id?: string | number; text: string }
  | { kind: "error" | "stopped"; text: string };
