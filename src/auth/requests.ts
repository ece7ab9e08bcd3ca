// Makes every HTTP request of OAuth. Each URL is checked against the URL policy, and each request
// is limited in time, size and redirects.
import { abortable } from "../util/async.js";
import { BodyBuffer, mediaType } from "../util/http/body.js";
import { fetchAdapter, type Fetch, type HttpResponse } from "../util/http/client-adapter.js";
import { nodeAdapter } from "../util/http/node-adapter.js";
import { proxyFor } from "../util/http/proxy-settings.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { messageOf, printableLine } from "../util/text.js";
import { AuthError, redactSecrets, type AuthStep } from "./errors.js";
import { findPolicyViolation, type UrlPolicy } from "./url-policy.js";

const TIMEOUT_S = 30;
const MAX_BODY_BYTES = 2 ** 20;
const MAX_REDIRECTS = 5;

/** The settings of OAuth requests: how they are sent, and which URLs they may go to. */
export interface OAuthNetwork extends UrlPolicy {
  fetch: Fetch | undefined;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  onMessage?: ((message: OAuthMessage) => void) | undefined;
}

/** A request of a login, which has a `method`, or the response to one. It holds secrets. */
export interface OAuthMessage extends Partial<OAuthResponse>, Pick<PostRequest, "secrets"> {
  step: AuthStep;
  url: URL;
  method?: "GET" | "POST";
  body?: string;
}

/** The headers and body of a POST, and how to report its failure. */
export interface PostRequest {
  headers: Record<string, string>;
  body: string;
  /** The values that an error message must not repeat. */
  secrets?: readonly (string | undefined)[];
  /** The `error` to assume when a 400 or 401 names none. */
  defaultErrorCode?: string;
  /** Is shown the response's headers, whatever its status. */
  onHeaders?(response: Pick<HttpResponse, "header">): void;
}

/** The response to an OAuth request. `json` is undefined unless the body is an object or a form. */
export interface OAuthResponse {
  status: number;
  json: JsonObject | undefined;
}

/** Parses a URL that a peer has named. It throws if the URL policy forbids it. */
export async function validateUrl(
  network: OAuthNetwork,
  step: AuthStep,
  named: string,
): Promise<URL> {
  if (!URL.canParse(named)) throw new AuthError(step, named, "That is not a URL.");
  const url = new URL(named);
  const violation = await findPolicyViolation(url, network);
  if (violation) throw new AuthError(step, url, violation);
  return url;
}

/** Whether an HTTP status means that the server cannot answer now, and is not a refusal. */
export function isTemporaryStatus(status: number): boolean {
  return status >= 500 || status === 429;
}

async function readJsonBody(response: HttpResponse): Promise<JsonObject | undefined> {
  const body = new BodyBuffer();
  await response.read((chunk) => {
    body.add(chunk);
    if (body.bytes > MAX_BODY_BYTES) throw new Error("The answer is larger than 1 MiB");
  });
  const text = body.takeText();
  // Some issuers answer a token request with a form, whatever was asked for.
  if (mediaType(response.header("content-type")) === "application/x-www-form-urlencoded")
    return Object.fromEntries(new URLSearchParams(text));
  try {
    const parsed: unknown = JSON.parse(text);
    return isObject(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function rootCauseMessage(thrown: unknown): string {
  if (thrown instanceof Error && thrown.cause) return rootCauseMessage(thrown.cause);
  return messageOf(thrown) || String(isObject(thrown) ? thrown.code : thrown);
}

/**
 * Sends a GET, or a POST if `post` is given. Only a GET follows redirects, and the URL of each
 * redirect is validated too.
 */
export async function oauthRequest(
  network: OAuthNetwork,
  step: AuthStep,
  firstUrl: string,
  post?: PostRequest,
): Promise<OAuthResponse> {
  const direct = fetchAdapter(network.fetch ?? ((url, init) => fetch(url, init)));
  // Node's `fetch` knows of no proxy. A `fetch` of the user's own decides for itself.
  const proxied = nodeAdapter();
  const controller = new AbortController();
  const { signal } = controller;
  const onTimeout = (): void => controller.abort(new Error(`No answer came within ${TIMEOUT_S} s`));
  const timer = setTimeout(onTimeout, TIMEOUT_S * 1000);
  const headers = { accept: "application/json", ...network.headers, ...post?.headers };
  const outgoing = { method: post ? "POST" : "GET", headers, body: post?.body, signal } as const;
  let currentUrl = firstUrl;

  async function followRedirects(): Promise<OAuthResponse> {
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const url = await validateUrl(network, step, currentUrl);
      const adapter = !network.fetch && proxyFor(url) ? proxied : direct;
      network.onMessage?.({
        step,
        url,
        method: outgoing.method,
        body: post?.body,
        secrets: post?.secrets,
      });
      const response = await adapter.send(url, outgoing);
      post?.onHeaders?.(response);
      const { status } = response;
      const location = !post && status >= 300 && status < 400 && response.header("location");
      const json = location ? undefined : await readJsonBody(response);
      network.onMessage?.({ step, url, status, json });
      if (!location) return { status, json };
      response.discard();
      currentUrl = new URL(location, url).href;
    }
    throw new Error(`It redirects more than ${MAX_REDIRECTS} times`);
  }

  try {
    network.signal?.throwIfAborted();
    return await abortable(abortable(followRedirects(), signal), network.signal);
  } catch (thrown) {
    controller.abort();
    if (thrown instanceof AuthError || network.signal?.aborted) throw thrown;
    const problem = redactSecrets(rootCauseMessage(thrown), post?.secrets ?? []);
    throw new AuthError(step, currentUrl, `${printableLine(problem)}.`);
  } finally {
    clearTimeout(timer);
    proxied.close?.();
  }
}

/** Returns OAuth's `error` and `error_description` as a sentence to append to a message. */
export function describeOAuthError(
  fields: JsonObject | undefined,
  secrets: PostRequest["secrets"] = [],
): string {
  const parts = [fields?.error, fields?.error_description].filter((one) => typeof one === "string");
  return parts.length > 0
    ? ` It said: ${printableLine(redactSecrets(parts.join(": "), secrets), 300)}`
    : "";
}

/** Sends a POST and returns its JSON. It throws an `AuthError` if the server reports an error. */
export async function oauthPost(
  network: OAuthNetwork,
  step: AuthStep,
  url: string,
  post: PostRequest,
): Promise<JsonObject> {
  const { status, json } = await oauthRequest(network, step, url, post);
  // Some servers report an error with status 200.
  if (status >= 200 && status < 300 && !json?.error) return json ?? {};
  const assumed = status === 400 || status === 401 ? post.defaultErrorCode : undefined;
  const named = typeof json?.error === "string" ? json.error : assumed;
  const code = isTemporaryStatus(status) ? undefined : named;
  const problem = `It answered ${status}.${describeOAuthError(json, post.secrets)}`;
  throw new AuthError(step, url, problem, code && redactSecrets(code, post.secrets ?? []));
}
