// Every request that OAuth makes: vetted, limited in time and size, and answered with JSON.
import { abortable } from "../util/async.js";
import { BodyBuffer } from "../util/http/body.js";
import { fetchAdapter, type Fetch, type HttpResponse } from "../util/http/client-adapter.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { messageOf, printableLine } from "../util/text.js";
import { objectionTo, type Perimeter } from "./addresses.js";
import { AuthError, without, type AuthStep } from "./errors.js";

const TIMEOUT_S = 30;
const LONGEST_BODY = 2 ** 20;
const REDIRECTS = 5;

/** How requests are made, and where they may go. */
export interface Network extends Perimeter {
  fetch: Fetch | undefined;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A POST. */
export interface Post {
  headers: Record<string, string>;
  body: string;
  /** What an error must not repeat. */
  secrets?: readonly (string | undefined)[];
  /** The `error` to assume when a 400 or 401 names none. */
  refusal?: string;
}

/** A response. `json` is absent unless the body is a JSON object. */
export interface Answer {
  status: number;
  json: JsonObject | undefined;
}

/** A URL that a peer has named, once it is known to be one that we may use. */
export async function vet(network: Network, step: AuthStep, named: string): Promise<URL> {
  if (!URL.canParse(named)) throw new AuthError(step, named, "That is not a URL.");
  const url = new URL(named);
  const objection = await objectionTo(url, network);
  if (objection) throw new AuthError(step, url, objection);
  return url;
}

async function jsonOf(answer: HttpResponse): Promise<JsonObject | undefined> {
  const body = new BodyBuffer();
  await answer.read((chunk) => {
    body.add(chunk);
    if (body.bytes > LONGEST_BODY) throw new Error("The answer is larger than 1 MiB");
  });
  try {
    const parsed: unknown = JSON.parse(body.takeText());
    return isObject(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function rootMessage(thrown: unknown): string {
  if (thrown instanceof Error && thrown.cause) return rootMessage(thrown.cause);
  return messageOf(thrown) || String(isObject(thrown) ? thrown.code : thrown);
}

/** Makes a GET, or a POST. Only a GET follows redirects, and each of them is vetted too. */
export async function request(
  network: Network,
  step: AuthStep,
  first: string,
  post?: Post,
): Promise<Answer> {
  const carrier = fetchAdapter(network.fetch ?? ((url, init) => fetch(url, init)));
  const limit = new AbortController();
  const { signal } = limit;
  const late = (): void => limit.abort(new Error(`No answer came within ${TIMEOUT_S} s`));
  const timer = setTimeout(late, TIMEOUT_S * 1000);
  const headers = { accept: "application/json", ...network.headers, ...post?.headers };
  const outgoing = { method: post ? "POST" : "GET", headers, body: post?.body, signal } as const;
  let at = first;

  async function follow(): Promise<Answer> {
    for (let hops = 0; hops <= REDIRECTS; hops++) {
      const url = await vet(network, step, at);
      const answer = await carrier.send(url, outgoing);
      const { status } = answer;
      const location = !post && status >= 300 && status < 400 && answer.header("location");
      if (!location) return { status, json: await jsonOf(answer) };
      answer.discard();
      at = new URL(location, url).href;
    }
    throw new Error(`It redirects more than ${REDIRECTS} times`);
  }

  try {
    network.signal?.throwIfAborted();
    return await abortable(abortable(follow(), signal), network.signal);
  } catch (thrown) {
    limit.abort();
    if (thrown instanceof AuthError || network.signal?.aborted) throw thrown;
    const problem = without(rootMessage(thrown), post?.secrets ?? []);
    throw new AuthError(step, at, `${printableLine(problem)}.`);
  } finally {
    clearTimeout(timer);
  }
}

/** OAuth's `error` and `error_description`, as a sentence. */
export function saidBy(fields: JsonObject | undefined, secrets: Post["secrets"] = []): string {
  const said = [fields?.error, fields?.error_description].filter((one) => typeof one === "string");
  return said.length > 0
    ? ` It said: ${printableLine(without(said.join(": "), secrets), 300)}`
    : "";
}

/** Makes a POST, and gives the JSON of a success. */
export async function submit(
  network: Network,
  step: AuthStep,
  url: string,
  post: Post,
): Promise<JsonObject> {
  const { status, json } = await request(network, step, url, post);
  // Some servers report an error with status 200.
  if (status >= 200 && status < 300 && !json?.error) return json ?? {};
  const assumed = status === 400 || status === 401 ? post.refusal : undefined;
  const named = typeof json?.error === "string" ? json.error : assumed;
  const code = status < 500 && status !== 429 ? named : undefined;
  const problem = `It answered ${status}.${saidBy(json, post.secrets)}`;
  throw new AuthError(step, url, problem, code && without(code, post.secrets ?? []));
}
