// Keeps one endpoint's access token usable. Before each request, a token that is about to expire is
// refreshed. After a 401 or 403, the token is refreshed, or a grant gets a new one with any missing
// scopes added (a step-up). Challenges are handled one at a time, so concurrent requests share one
// login.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#scope-challenge-handling
import type { Challenge, Credentials } from "../../transports/http/client/target.js";
import { andThen, type MaybePromise } from "../../util/async.js";
import { messageOf } from "../../util/text.js";
import { hasAllScopes, schemeOf, union } from "../challenge.js";
import { requiredEndpoint } from "../discovery.js";
import { issuerAlgorithms, newDpopKey } from "../dpop/client-key.js";
import { Prover } from "../dpop/prover.js";
import { AuthError } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import { readTrustedOrigins, resolveHostname } from "../url-policy.js";
import { discoverAuthorization } from "./discover-authorization.js";
import { runGrant, scopesToRequest, type Grant } from "./grant.js";
import { validateOAuthOptions, type OAuthOptions } from "./oauth-options.js";
import { PROOF_ERRORS, readServerChallenge, type ServerChallenge } from "./server-challenge.js";
import { SingleFlight } from "./single-flight.js";
import { loginKeyOf, type DpopKey, type Login } from "./store.js";
import type { LoginUpdate, StoreOverlay, Warn } from "./store-overlay.js";
import { refreshTokens, revokeTokens, type TokenNetwork } from "./tokens.js";

/** How many challenges to one request are handled before its refusal is final. */
const MAX_ATTEMPTS = 3;
/** The pause after an early refresh that failed. */
const RETRY_MS = 5000;

const headerOf = (login: Login | undefined): string | undefined =>
  login?.accessToken && `${login.tokenType ?? "Bearer"} ${login.accessToken}`;
const isRefreshDue = (login: Login | undefined): boolean =>
  Boolean(login?.refreshToken) && (login?.renewAt ?? Infinity) <= Date.now();

/** The holder of one endpoint's tokens. `tokenManagers` creates one for each endpoint. */
export class TokenManager {
  #warn: Warn | undefined;
  #renewal: SingleFlight<boolean> | undefined;
  #earlyRefresh: Promise<Login | undefined> | undefined;
  #retryAt = 0;
  /** The last login that this manager's grant made, as opposed to a refreshed or stored one. */
  #lastGranted: Login | undefined;

  constructor(
    private readonly key: string,
    readonly network: TokenNetwork,
    private readonly options: OAuthOptions,
    private readonly store: StoreOverlay,
    private readonly grant: Grant,
  ) {}

  /**
   * Returns the `Authorization` header for a request. The store is read every time, because another
   * process may have logged out or logged in as another user.
   */
  authorization(warn?: Warn): MaybePromise<string | undefined> {
    this.#warn = warn ?? this.#warn;
    return andThen(this.#read(), (login) => {
      if (!login || !isRefreshDue(login) || Date.now() < this.#retryAt)
        return this.#usableHeader(login);
      this.#earlyRefresh ??= this.#refreshEarly(login).finally(
        () => (this.#earlyRefresh = undefined),
      );
      return this.#earlyRefresh.then((refreshed) => this.#usableHeader(refreshed));
    });
  }

  /** Handles a 401 or 403, and returns whether the request should be sent again. */
  async challenged({ status, header, sent, attempt, signal }: Challenge): Promise<boolean> {
    const challenge = readServerChallenge(header, sent);
    const lacksScope = challenge?.error === "insufficient_scope";
    if (!challenge || (status === 403 && !lacksScope) || attempt > MAX_ATTEMPTS) return false;
    // Another token would not mend a proof, which may for example come from a wrong clock.
    if (schemeOf(sent) === "DPoP" && PROOF_ERRORS.includes(challenge.error)) return false;
    // Waiting requests share a failure too. Otherwise a user who declined would be asked again for
    // each of them.
    while (this.#renewal && !this.#renewal.isFinished) await this.#renewal.join(signal);
    signal.throwIfAborted();
    this.#renewal = new SingleFlight((shared) =>
      this.#handleChallenge(challenge, lacksScope, sent, attempt, shared),
    );
    return this.#renewal.join(signal);
  }

  /** Deletes the login, then revokes it. It returns false if there was none. */
  async logout(): Promise<boolean> {
    let removed = await this.store.read(this.key, this.#warn);
    const saveProblem =
      removed && (await this.store.update(this.key, (now) => void (removed = now)));
    this.#lastGranted = undefined;
    const revoking = removed && revokeTokens(this.#networkFor(removed), removed);
    if (saveProblem === undefined) return revoking?.then(() => true) ?? false;
    const revokeProblem = await revoking?.catch((error: unknown) => ` ${messageOf(error)}`);
    throw new Error(
      `The login is no longer used here, but is still in the store. ${saveProblem}${revokeProblem ?? ""}`,
    );
  }

  /** Returns a login's `Authorization` value, unless the option `dpop` rules its token out. */
  #usableHeader(login: Login | undefined): string | undefined {
    const header = headerOf(login);
    if (!header || !login?.tokenType) return this.options.dpop ? undefined : header;
    if (login.dpopKey) this.network.prover.remember(header, login.dpopKey);
    return header;
  }

  /**
   * Adds a login's issuer to the allowed URLs. It passed the policy, or the user trusted it, when
   * the login was made, which may have been in another run.
   */
  #networkFor(login: Login | undefined): TokenNetwork {
    if (!login) return this.network;
    return { ...this.network, chosenUrls: [...this.network.chosenUrls, new URL(login.issuer)] };
  }

  #read(): MaybePromise<Login | undefined> {
    return andThen(this.store.read(this.key, this.#warn), (stored) => {
      const { issuer = stored?.issuer } = this.options;
      return isSameIdentifier(stored?.issuer, issuer) ? stored : undefined;
    });
  }

  async #update(change: LoginUpdate): Promise<Login | undefined> {
    await this.store.updateOrWarn(this.key, change, this.#warn);
    return this.#read();
  }

  /**
   * Refreshes a login, unless another caller has already replaced its token. A refresh is never
   * aborted, because its response holds the only copy of the next refresh token.
   */
  #refresh(stale: Login): Promise<Login | undefined> {
    return this.#update((current) =>
      current?.refreshToken &&
      isSameIdentifier(current.issuer, stale.issuer) &&
      current.accessToken === stale.accessToken
        ? refreshTokens(this.#networkFor(current), {
            ...current,
            ...(this.options.lenient && { lenient: true }),
            ...(!current.dpopKey && stale.dpopKey && { dpopKey: stale.dpopKey }),
            tokenEndpoint: stale.tokenEndpoint,
          })
        : current,
    );
  }

  #refreshEarly(login: Login): Promise<Login | undefined> {
    // The old token may still work. If not, its 401 causes another refresh, which reports the
    // error.
    return this.#refresh(login).catch(() => {
      this.#retryAt = Date.now() + RETRY_MS;
      return this.#read();
    });
  }

  async #handleChallenge(
    challenge: ServerChallenge,
    lacksScope: boolean,
    sent: string | undefined,
    attempt: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    let login = await this.#read();
    const wanted = lacksScope ? challenge.scopes : [];
    const usable = this.#usableHeader(login);
    // Another request or process has already obtained a token that will do.
    if (login && usable && usable !== sent && hasAllScopes(login.scopes, wanted)) return true;
    const granted = this.#lastGranted;
    // The server has refused a token that was just granted, so it would refuse another too.
    const isRefusedAtOnce = granted && !lacksScope && attempt > 1 && headerOf(granted) === sent;
    if (isRefusedAtOnce && this.options.dpop && !challenge.offersDpop) {
      const problem = "The server takes only bearer tokens. Leave out the option dpop, or --dpop.";
      throw new AuthError("resource discovery", this.network.chosenUrls[0], problem);
    }
    if (isRefusedAtOnce && (granted.dpopKey || !challenge.requiresDpop)) return false;

    // Discovery is never cached, so that a server's move to another issuer is noticed.
    const { issuer: required } = this.options;
    const network = { ...this.#networkFor(login), signal };
    const discovered = await discoverAuthorization(network, challenge, {
      required,
      known: login?.issuer,
      lenient: this.options.lenient ?? login?.lenient,
    });
    const sameIssuer = isSameIdentifier(login?.issuer, discovered.metadata.issuer);
    const held = (sameIssuer && login?.scopes) || [];
    const needed = union(discovered.scopes, this.options.scopes);
    const scopes = scopesToRequest(network.chosenUrls[0], held, needed);
    const { issuer } = discovered.metadata;
    const needsDpop = this.options.dpop || discovered.requiresDpop;
    // A step-up must not turn a bound login into a bearer one, for as long as the server offers DPoP.
    const staysBound = login?.tokenType && discovered.dpopAlgorithms.length > 0;
    const newKey = async (): Promise<DpopKey | undefined> =>
      needsDpop || staysBound
        ? newDpopKey(issuer, issuerAlgorithms(discovered.metadata), discovered.dpopAlgorithms)
        : undefined;
    const canRefresh =
      sameIssuer && isSameIdentifier(login?.resource, discovered.resource) && login?.refreshToken;
    // A refresh with a key binds the tokens of an older login, without the user.
    const lacksKey = needsDpop && !login?.dpopKey;
    if (login && canRefresh && !lacksScope && (attempt === 1 || isRefreshDue(login) || lacksKey)) {
      const tokenEndpoint = requiredEndpoint(discovered.metadata, "token_endpoint");
      const dpopKey = login.dpopKey ?? (await newKey());
      login = await this.#refresh({ ...login, tokenEndpoint, dpopKey });
      if (login?.accessToken && (login.tokenType || !needsDpop)) return true;
    }
    // Asking again for the same scopes would get the same answer.
    const alreadyRequested =
      sameIssuer && [granted, login].every((one) => one && hasAllScopes(one.scopes, scopes));
    if (lacksScope && sent && alreadyRequested) return false;
    const dpopKey = await newKey();
    const next = await runGrant(this.grant, {
      network,
      discovered,
      scopes,
      previous: login,
      dpopKey,
    });
    if (needsDpop && !next.tokenType) {
      const who = this.options.dpop ? "The option dpop" : "The server";
      const problem = `${who} requires a DPoP-bound token, but the issuer gave a bearer token. Turn DPoP on at the issuer.`;
      throw new AuthError("token request", next.tokenEndpoint, problem);
    }
    await this.#update(() => next);
    this.#lastGranted = next;
    return true;
  }
}

/** Validates the options, and returns a function that gives each endpoint its own manager. */
export function tokenManagers(
  options: OAuthOptions,
  store: StoreOverlay,
  grant: Grant,
): (endpoint: string | URL) => TokenManager {
  const { issuer, fetch, onMessage } = options;
  validateOAuthOptions(options);
  const trustedOrigins = readTrustedOrigins(options.trustedOrigins);
  const resolve = fetch ? undefined : resolveHostname;
  const managers = new Map<string, TokenManager>();
  return (endpoint) => {
    const key = loginKeyOf(endpoint);
    let manager = managers.get(key);
    if (manager) return manager;
    const chosenUrls = [new URL(endpoint), ...(issuer ? [new URL(issuer)] : [])] as const;
    const network = { chosenUrls, trustedOrigins, resolve, fetch, onMessage, prover: new Prover() };
    manager = new TokenManager(key, network, options, store, grant);
    managers.set(key, manager);
    return manager;
  };
}

/** Returns the credentials that pass each call to the manager of its endpoint. */
export function credentialsOf(
  managerFor: (endpoint: string) => TokenManager,
): Required<Credentials> {
  return {
    authorization: (url, warn) => managerFor(url).authorization(warn),
    challenged: (challenge) => managerFor(challenge.url).challenged(challenge),
    sendAuthorized: (request) =>
      schemeOf(request.authorization) === "DPoP"
        ? managerFor(request.endpoint).network.prover.sendAuthorized(request)
        : request.send(),
  };
}
