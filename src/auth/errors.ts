import { printableLine } from "../util/text.js";

/** The part of a login that failed. */
export type AuthStep =
  | "resource discovery"
  | "issuer discovery"
  | "registration"
  | "authorization"
  | "token exchange"
  | "token request"
  | "refresh"
  | "revocation";

/** The error for a failed login. Its message names the step and the URL, and holds no secret. */
export class AuthError extends Error {
  override name = "AuthError";
  /** The URL of the step, without its query. */
  readonly url: string;

  constructor(
    readonly step: AuthStep,
    url: string | URL,
    problem: string,
    /** OAuth's `error`, if the authorization server gave one. */
    readonly code?: string,
  ) {
    const safeUrl = printableLine(
      String(url)
        .replace(/[?#].*/s, "")
        .replace(/\/\/[^/]*@/, "//"),
      300,
    );
    super(`OAuth ${step} failed at ${safeUrl}: ${problem}`);
    this.url = safeUrl;
  }
}

/** Returns a copy of an error, with a sentence of advice after its message. */
export function withAdvice(error: AuthError, advice: string): AuthError {
  const { step, url, code, message } = error;
  const problem = message.slice(new AuthError(step, url, "").message.length);
  return new AuthError(step, url, `${problem.replace(/\.?$/, ".")} ${advice}`, code);
}

/** Replaces each secret in a text. An error from a peer or from the user's code may repeat one. */
export function redactSecrets(text: string, secrets: readonly (string | undefined)[]): string {
  let redacted = text;
  for (const secret of secrets) {
    if (!secret) continue;
    redacted = redacted.replaceAll(secret, "[secret]").replaceAll(formEncode(secret), "[secret]");
  }
  return redacted;
}

/** Encodes a value as `application/x-www-form-urlencoded` does. */
export function formEncode(value: string): string {
  return new URLSearchParams({ "": value }).toString().slice(1);
}
