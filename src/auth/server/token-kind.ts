// Tells access tokens from an issuer's other JWTs. An issuer signs ID, refresh and logout tokens
// with the same key as its access tokens, and often for the same audience. Few issuers set the type
// that RFC 9068 defines, so a token's kind is inferred from its header and claims.
// Spec: https://www.rfc-editor.org/rfc/rfc8725#section-3.12
import { isObject, type JsonObject } from "../../util/json/values.js";

/** The claims that name a token's kind, such as Keycloak's `typ` and Cognito's `token_use`. */
const KIND_CLAIMS = "typ type token_use token_usage token_type tokenType tokenName tty".split(" ");
const ACCESS = /^(at|access|bearer)$/;
const NOT_ACCESS = /^(id|idt|identity|serializedid|rt|refresh|offline|logout)$/;
/** OpenID Connect puts these hashes of an access token, a code and a state into ID tokens only. */
const ID_TOKEN_HASHES = ["at_hash", "c_hash", "s_hash"];
/** An access token may repeat the login's `nonce`, but it then also has one of these claims. */
const GRANT_CLAIMS = ["scope", "scp", "client_id"];

/** Normalizes a kind: "ID", "id_token", "IdToken" and "application/id+jwt" all become "id". */
function normalizeKind(label: unknown): string {
  if (typeof label !== "string") return "";
  const name = label.toLowerCase().split(/[/:]/).at(-1) ?? "";
  return name.replace(/\+jwt$|token|[^a-z]/g, "");
}

/** Whether a verified JWT may be taken for an access token. `type` is the `typ` of its header. */
export function isAccessToken(type: unknown, claims: JsonObject): boolean {
  const has = (name: string): boolean => claims[name] != null;
  const kinds = [type, ...KIND_CLAIMS.map((name) => claims[name])].map(normalizeKind);
  if (kinds.some((kind) => NOT_ACCESS.test(kind))) return false;
  // An explicit type such as "secevent+jwt" exists so that the token is not taken for another kind.
  if (typeof type === "string" && /\+jwt$/i.test(type)) return /(\bat|access.*)\+jwt$/i.test(type);
  // Logout tokens and other security events name their event by a URI.
  if (isObject(claims.events) && Object.keys(claims.events).some((name) => URL.canParse(name)))
    return false;
  if (kinds.some((kind) => ACCESS.test(kind))) return true;
  return !ID_TOKEN_HASHES.some(has) && (!has("nonce") || GRANT_CLAIMS.some(has));
}
