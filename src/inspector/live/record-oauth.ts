// Turns a step of an OAuth login into an entry of the transcript. Issuers add fields of their own,
// so outside the public metadata only the fields that are known to hold no secret keep their values.
import type { OAuthMessage } from "../../auth/requests.js";
import type { EntryData } from "../../transcript/format.js";
import { isRecord, members, readJson, writeJson } from "../../transcript/json.js";
import type { Redactor } from "../../transcript/redaction.js";
import { REDACTED } from "../../util/secret-fields.js";

const PUBLIC_FIELD =
  /^(application_type|client_(id|name|uri|id_issued_at|secret_expires_at)|code_challenge(_method)?|dpop_(jkt|bound_access_tokens)|error(_description|_uri)?|expires_in|(grant|response)_types?|iss|prompt|redirect_uris?|resource|scope|software_(id|version)|token_endpoint_auth_method|token_type(_hint)?)$/;
/** Matches the fields whose values are also redacted wherever they recur. */
const CREDENTIAL_FIELD = /^(code|code_verifier|state|assertion)$|token$|secret$|_assertion$/;

function fieldsOf({ step, url, body, json }: OAuthMessage): unknown {
  if (step === "authorization") return Object.fromEntries(url.searchParams);
  if (body === undefined) return json;
  return readJson(body) ?? Object.fromEntries(new URLSearchParams(body));
}

/** Returns the entry for one OAuth request or response, without its secrets. */
export function oauthEntry(message: OAuthMessage, redactor: Redactor): EntryData {
  const { step, url, method, status, secrets = [] } = message;
  let fields = fieldsOf(message);
  for (const secret of secrets) if (secret) redactor.remember(secret);
  if (isRecord(fields) && !step.endsWith("discovery")) {
    const safe = members(fields).map(([name, value]) => {
      if (CREDENTIAL_FIELD.test(name) && typeof value === "string") redactor.remember(value);
      return [name, PUBLIC_FIELD.test(name) ? value : REDACTED];
    });
    fields = Object.fromEntries(safe);
  }
  return {
    kind: "oauth",
    from: method ? "client" : "server",
    step,
    method,
    status,
    url: url.origin + url.pathname,
    text: fields === undefined ? undefined : writeJson(fields),
  };
}
