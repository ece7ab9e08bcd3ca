// Keeps one endpoint's token usable: refreshes it, steps it up, or gets a new one. One at a time.
import type { Challenge } from "../../transports/http/client/target.js";
import { andThen, type MaybePromise } from "../../util/async.js";
import type { Fetch } from "../../util/http/client-adapter.js";
import { messageOf } from "../../util/text.js";
import { readOrigins, resolveName } from "../addresses.js";
import { covers, readChallenge, readScopes, scopesIn, union } from "../challenge.js";
import { endpointOf } from "../discovery.js";
import { AuthError } from "../errors.js";
import type { Kinds } from "../options.js";
import type { Network } from "../requests.js";
import { Flight } from "./flight.js";
import type { Change, StoreOverlay, Warn } from "./overlay.js";
import { loginKeyOf, type Login } from "./store.js";
import { survey, type Survey } from "./survey.js";
import { refresh, revoke } from "./tokens.js";

/** What every kind of OAuth client can be told. */
export interface OAuthOptions {
  /** The only issuer to deal with. A secret needs it, unless the issuer is on the server's own host. */
  issuer?: string;
  /** Asked for on top of what the server asks for. */
  scopes?: readonly string[];
  /** Origins that a server may name although they are private, or have no TLS. */
  trustedOrigins?: readonly string[];
  /** Makes the OAuth requests. Host names are then left to it, and are not resolved beforehand. */
  fetch?: Fetch;
}

/** What those options have to be. */
export const OAUTH_KINDS: Kinds<OAuthOptions> = {
  issuer: "a string",
  scopes: "a list",
  trustedOrigins: "a list",
  fetch: "a function",
};

/** All that a new login starts from. */
export interface Attempt {
  network: Network & { signal: AbortSignal };
  survey: Survey;
  scopes: string[];
  /** The endpoint's last login, which may be another issuer's. */
  previous: Login | undefined;
}

/** One of OAuth's ways to get a new token. */
export type Grant = (attempt: Attempt) => Promise<Login>;

/** How often one request may be refused before that is final. */
const ATTEMPTS = 3;
/** The pause after an early refresh that failed. */
const RETRY_MS = 5000;
/** How long the scopes of one login may be together. Each step-up adds what the server names. */
const SCOPE_CHARS = 64 * 1024;

const headerOf = (login: Login | undefined): string | undefined =>
  login?.accessToken && `Bearer ${login.accessToken}`;
const isDue = (login: Login | undefined): boolean =>
  Boolean(login?.refreshToken) && (login?.renewAt ?? Infinity) <= Date.now();

/** The scopes to ask for: those that are needed, and those that are held unless that is too many. */
function scopesFor(endpoint: URL, held: readonly string[], needed: readonly string[]): string[] {
  const choices = [union(held, needed), needed].map((scopes) => scopes.join(" "));
  const chosen = choices.find(({ length }) => length <= SCOPE_CHARS);
  // Cutting them from this text lets go of the larger documents that they were first cut from.
  if (chosen !== undefined) return scopesIn(chosen);
  throw new AuthError("resource discovery", endpoint, "It asks for more than 64 KiB of scopes.");
}

/** The tokens of one endpoint. */
export class Keeper {
  #warn: Warn | undefined;
  #flight: Flight<boolean> | undefined;
  #early: Promise<Login | undefined> | undefined;
  #retryAt = 0;
  /** The last login made here, as opposed to one that was refreshed or read from the store. */
  #granted: Login | undefined;

  constructor(
    private readonly key: string,
    private readonly network: Network,
    private readonly options: OAuthOptions,
    private readonly store: StoreOverlay,
    private readonly grant: Grant,
  ) {}

  /** The store is read each time, since another process may have logged out or changed the user. */
  authorization(warn?: Warn): MaybePromise<string | undefined> {
    this.#warn = warn ?? this.#warn;
    return andThen(this.#read(), (login) => {
      if (!login || !isDue(login) || Date.now() < this.#retryAt) return headerOf(login);
      this.#early ??= this.#refreshEarly(login).finally(() => (this.#early = undefined));
      return this.#early.then(headerOf);
    });
  }

  async challenged({ status, header, sent, attempt, signal }: Challenge): Promise<boolean> {
    const challenge = header ? readChallenge(header) : new Map<string, string>();
    const lacksScope = challenge?.get("error") === "insufficient_scope";
    if (!challenge || (status === 403 && !lacksScope) || attempt > ATTEMPTS) return false;
    // Those who wait share a failure too, or the user who declined would be asked once for each.
    while (this.#flight && !this.#flight.over) await this.#flight.join(signal);
    signal.throwIfAborted();
    this.#flight = new Flight((wanted) => this.#meet(challenge, lacksScope, sent, attempt, wanted));
    return this.#flight.join(signal);
  }

  /** Forgets the login, then revokes it. False if there was none. */
  async logout(): Promise<boolean> {
    let ended = await this.store.read(this.key, this.#warn);
    const unsaved = ended && (await this.store.update(this.key, (now) => void (ended = now)));
    this.#granted = undefined;
    const revoking = ended && revoke(this.#networkFor(ended), ended);
    if (unsaved === undefined) return revoking?.then(() => true) ?? false;
    const more = await revoking?.catch((error: unknown) => ` ${messageOf(error)}`);
    throw new Error(
      `The login is no longer used here, but is still in the store. ${unsaved}${more ?? ""}`,
    );
  }

  /** A login's issuer was vetted or vouched for when the login was made, perhaps in another run. */
  #networkFor(login: Login | undefined): Network {
    if (!login) return this.network;
    return { ...this.network, given: [...this.network.given, new URL(login.issuer)] };
  }

  #read(): MaybePromise<Login | undefined> {
    return andThen(this.store.read(this.key, this.#warn), (stored) => {
      const { issuer = stored?.issuer } = this.options;
      return stored?.issuer === issuer ? stored : undefined;
    });
  }

  async #update(change: Change): Promise<Login | undefined> {
    await this.store.keep(this.key, change, this.#warn);
    return this.#read();
  }

  /** Never given up half way: the answer holds the only copy of the next refresh token. */
  #refresh(stale: Login): Promise<Login | undefined> {
    return this.#update((current) =>
      current?.refreshToken &&
      current.issuer === stale.issuer &&
      current.accessToken === stale.accessToken
        ? refresh(this.#networkFor(current), { ...current, tokenEndpoint: stale.tokenEndpoint })
        : current,
    );
  }

  #refreshEarly(login: Login): Promise<Login | undefined> {
    // The old token may still do. If not, its 401 brings another try, and that reports the failure.
    return this.#refresh(login).catch(() => {
      this.#retryAt = Date.now() + RETRY_MS;
      return this.#read();
    });
  }

  async #meet(
    challenge: ReadonlyMap<string, string>,
    lacksScope: boolean,
    sent: string | undefined,
    attempt: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    let login = await this.#read();
    const wanted = lacksScope ? scopesIn(challenge.get("scope")) : [];
    const renewed = login?.accessToken && headerOf(login) !== sent;
    if (login && renewed && covers(login.scopes, wanted)) return true;
    const granted = this.#granted;
    // The server refuses a brand-new token, so it would refuse the next one too.
    if (granted && !lacksScope && attempt > 1 && headerOf(granted) === sent) return false;

    // Always afresh, which is how a move to another issuer comes to light.
    const { issuer: required } = this.options;
    const network = { ...this.#networkFor(login), signal };
    const found = await survey(network, challenge, { required, known: login?.issuer });
    const sameIssuer = login?.issuer === found.metadata.issuer;
    const held = (sameIssuer && login?.scopes) || [];
    const scopes = scopesFor(network.given[0], held, union(found.scopes, this.options.scopes));
    const refreshes = sameIssuer && login?.resource === found.resource && login.refreshToken;
    if (login && refreshes && !lacksScope && (attempt === 1 || isDue(login))) {
      const tokenEndpoint = endpointOf(found.metadata, "token_endpoint");
      login = await this.#refresh({ ...login, tokenEndpoint });
      if (login?.accessToken) return true;
    }
    // Asking again for the same scopes would get the same answer.
    const asked = sameIssuer && [granted, login].every((one) => one && covers(one.scopes, scopes));
    if (lacksScope && sent && asked) return false;
    const next = await this.grant({ network, survey: found, scopes, previous: login });
    await this.#update(() => next);
    this.#granted = next;
    return true;
  }
}

/** Gives each endpoint its keeper. */
export function keepers(
  options: OAuthOptions,
  store: StoreOverlay,
  grant: Grant,
): (endpoint: string | URL) => Keeper {
  const { issuer, fetch } = options;
  readScopes("scopes", options.scopes);
  if (issuer !== undefined && !(/^https?:\/\//.test(issuer) && URL.canParse(issuer)))
    throw new TypeError(`issuer must be a whole URL, not "${issuer}".`);
  const trustedOrigins = readOrigins(options.trustedOrigins);
  const resolve = fetch ? undefined : resolveName;
  const kept = new Map<string, Keeper>();
  return (endpoint) => {
    const key = loginKeyOf(endpoint);
    let keeper = kept.get(key);
    if (keeper) return keeper;
    const given = [new URL(endpoint), ...(issuer ? [new URL(issuer)] : [])] as const;
    keeper = new Keeper(key, { given, trustedOrigins, resolve, fetch }, options, store, grant);
    kept.set(key, keeper);
    return keeper;
  };
}
