// The `auth` option as a function of the application's own, which finds the caller by an API key, a
// cookie or whatever else the request holds. No OAuth is involved.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import type { HttpExchange } from "../../../util/http/exchange.js";
import { errorWithout, requestSecrets } from "../../../util/http/request-secrets.js";
import type { Authenticate, AuthVerdict } from "./options.js";
import { validatePrincipal } from "./principal-check.js";

/**
 * HTTP requires a challenge with every 401. With `Bearer` a client would look for an OAuth issuer,
 * and with `Basic` a browser would ask for a password.
 */
const CHALLENGE = 'Custom realm="mcp"';
const UNKNOWN =
  "The request has no valid credentials. This server does not use OAuth: send the key or cookie that it expects.";
const EXPIRED = "The credentials have expired.";

function unauthorized(message: string): AuthVerdict {
  return { denial: { status: 401, message, challenge: CHALLENGE } };
}

/** Asks the user's function who is calling. If this rejects, its error is safe to log. */
export async function callAuthFunction<Args extends unknown[]>(
  authenticate: Authenticate<Args>,
  args: Args,
  exchange: HttpExchange,
): Promise<AuthVerdict> {
  // These are read first, since the function may delete the header that it has used.
  const headers = exchange.headerEntries();
  let found;
  try {
    found = await authenticate(...args);
  } catch (thrown) {
    throw errorWithout(requestSecrets(headers, exchange.target), thrown);
  }
  if (!found) return unauthorized(UNKNOWN);
  validatePrincipal("auth", found);
  // A framework's user may hold a password hash, and a principal may be written to a shared store.
  const { id, scopes, claims } = found;
  // A database gives null for a key that never expires.
  const expiresAt = found.expiresAt ?? undefined;
  if (expiresAt !== undefined && expiresAt <= Date.now()) return unauthorized(EXPIRED);
  const expiry = expiresAt === undefined ? undefined : { expiresAt: Number(expiresAt) };
  return { principal: { id, scopes: [...scopes], ...expiry, ...(claims && { claims }) } };
}
