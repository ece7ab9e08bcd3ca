// Makes a view's Content Security Policy from the origins that its resource declares.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#4-content-security-policy-enforcement
import { CSP_FIELDS, isCspOrigin, type ViewCsp } from "../../../extensions/apps/protocol.js";
import { clip, dig, isRecord, show } from "../../../transcript/json.js";

/** These limits keep the policy within the size that a browser takes for a header. */
const MAX_ORIGINS = 50;
const MAX_ORIGIN_LENGTH = 300;

/** The origins that a view gets, and a sentence for each declaration that it does not get. */
export interface ApprovedCsp {
  csp: ViewCsp;
  refusals: string[];
}

/**
 * Whether an origin covers one of these ports. Its host is not looked at, because any name may
 * resolve to this machine. An origin that asks for TLS cannot be the inspector's, which has none.
 */
function coversPort(origin: string, ports: readonly number[]): boolean {
  if (/^(https|wss):\/\//i.test(origin)) return false;
  const [, port = "80"] = /^(?:\w+:\/\/)?[^:/]+:(\d+|\*)/.exec(origin) ?? [];
  return port === "*" || ports.includes(Number(port));
}

function whyRefused(origin: unknown, ownPorts: readonly number[]): string | undefined {
  if (typeof origin !== "string" || origin.length > MAX_ORIGIN_LENGTH || !isCspOrigin(origin))
    return "is not an origin";
  return coversPort(origin, ownPorts) ? "could reach the inspector's own port" : undefined;
}

/** Reads a resource's `_meta.ui.csp`, and keeps what can safely go into a policy. */
export function approveCsp(declared: unknown, ownPorts: readonly number[]): ApprovedCsp {
  const approved: ApprovedCsp = { csp: {}, refusals: [] };
  const { csp, refusals } = approved;
  if (declared != null && !isRecord(declared))
    refusals.push(`Its csp is ${show(declared)}, which is not an object.`);
  for (const field of CSP_FIELDS) {
    const origins = dig(declared, field) ?? [];
    if (!Array.isArray(origins)) {
      refusals.push(`Its ${field} is ${show(origins)}, which is not a list.`);
      continue;
    }
    if (origins.length > MAX_ORIGINS)
      refusals.push(`Only the first ${MAX_ORIGINS} of its ${field} are used.`);
    const kept = origins.slice(0, MAX_ORIGINS).filter((origin): origin is string => {
      const reason = whyRefused(origin, ownPorts);
      if (reason) refusals.push(`${clip(show(origin))} is left out of ${field}: it ${reason}.`);
      return !reason;
    });
    if (kept.length > 0) csp[field] = kept;
  }
  return approved;
}

/** Returns the directives for approved origins. With none, they are the spec's restrictive default. */
export function viewDirectives(csp: ViewCsp): string[] {
  const resources = csp.resourceDomains?.join(" ") ?? "";
  return [
    "default-src 'none'",
    `script-src 'self' 'unsafe-inline' ${resources}`,
    `style-src 'self' 'unsafe-inline' ${resources}`,
    `img-src 'self' data: ${resources}`,
    `media-src 'self' data: ${resources}`,
    `font-src ${resources || "'none'"}`,
    `connect-src ${csp.connectDomains?.join(" ") ?? "'none'"}`,
    `frame-src ${csp.frameDomains?.join(" ") ?? "'none'"}`,
    `base-uri ${csp.baseUriDomains?.join(" ") ?? "'self'"}`,
    "object-src 'none'",
    "form-action 'none'",
  ].map((directive) => directive.trim());
}
