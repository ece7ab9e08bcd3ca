// A store can fail, and by then the issuer has taken the old refresh token back. So a change that the
// store did not take is held in memory, over the login that it replaces. It counts for as long as the
// store still shows that login, and gives way once another process has logged out or logged in.
import { isPromise, type MaybePromise } from "../../util/async.js";
import { messageOf, printableLine } from "../../util/text.js";
import { redactSecrets } from "../errors.js";
import type { Login, LoginStore } from "./store.js";

/** Gives the login that replaces the current one. */
export type LoginUpdate = Parameters<LoginStore["update"]>[1];
/** Tells the user of a problem that stops nothing. */
export type Warn = (message: string) => void;

type MaybeLogin = Login | undefined;

/** The pause between attempts to save a change again. */
const RETRY_MS = 1000;

const printWarning: Warn = (message) => console.warn(`[tenon] ${message}`);

/** A file that cannot be replaced may have had its spent refresh token struck out. */
function isSameLogin(stored: MaybeLogin, replaced: MaybeLogin): boolean {
  if (!stored || !replaced) return !stored && !replaced;
  const { accessToken, refreshToken = replaced.refreshToken } = stored;
  return accessToken === replaced.accessToken && refreshToken === replaced.refreshToken;
}

/** One endpoint's login in a store. */
class EndpointOverlay {
  /** What the store last showed, once it has shown anything. */
  #lastSeen: { stored: MaybeLogin } | undefined;
  #unsaved: { login: MaybeLogin; replaced: MaybeLogin } | undefined;
  #retryAt = 0;
  #isReadFailing = false;
  /** Counts the starts and ends of updates, so that a read which one has overtaken is made again. */
  #version = 0;
  #updates: Promise<unknown> = Promise.resolve();
  #reading: Promise<MaybeLogin> | undefined;
  #nextRead: Promise<MaybeLogin> | undefined;

  constructor(
    private readonly store: LoginStore,
    private readonly key: string,
  ) {}

  /** Callers share a read, but never one that began before they asked. */
  read(warn: Warn): MaybePromise<MaybeLogin> {
    if (this.#reading) {
      return (this.#nextRead ??= Promise.allSettled([this.#reading]).then(() => {
        this.#nextRead = undefined;
        return this.read(warn);
      }));
    }
    const found = this.#saveAndRead(warn);
    if (!isPromise(found)) return found;
    return (this.#reading = Promise.resolve(found).finally(() => (this.#reading = undefined)));
  }

  update(change: LoginUpdate): Promise<string | undefined> {
    const turn = this.#updates.then(() => this.#update(change));
    this.#updates = turn.catch(() => {});
    return turn;
  }

  #saveAndRead(warn: Warn): MaybePromise<MaybeLogin> {
    if (!this.#unsaved || Date.now() < this.#retryAt) return this.#read(warn);
    return this.update((login) => login).then(() => this.#read(warn));
  }

  #read(warn: Warn): MaybePromise<MaybeLogin> {
    const version = this.#version;
    const succeed = (stored: MaybeLogin): MaybePromise<MaybeLogin> => {
      this.#isReadFailing = false;
      return version === this.#version ? this.#effectiveLogin(stored) : this.#read(warn);
    };
    const fail = (error: unknown): MaybeLogin => {
      if (!this.#lastSeen) throw error;
      if (!this.#isReadFailing)
        warn(`The login that was last read is used. ${this.#describeError(error)}`);
      this.#isReadFailing = true;
      return this.#effectiveLogin(this.#lastSeen.stored);
    };
    try {
      const found = this.store.read(this.key);
      return isPromise(found) ? found.then(succeed, fail) : succeed(found);
    } catch (error) {
      return fail(error);
    }
  }

  /** The login that counts, given the one in the store. */
  #effectiveLogin(stored: MaybeLogin): MaybeLogin {
    this.#lastSeen = { stored };
    if (this.#unsaved && !isSameLogin(stored, this.#unsaved.replaced)) this.#unsaved = undefined;
    return this.#unsaved ? this.#unsaved.login : stored;
  }

  async #update(change: LoginUpdate): Promise<string | undefined> {
    let changing: Promise<MaybeLogin> | undefined;
    const apply = async (stored: MaybeLogin): Promise<MaybeLogin> => {
      const login = await change(this.#effectiveLogin(stored));
      this.#unsaved = login === stored ? undefined : { login, replaced: stored };
      this.#retryAt = Infinity;
      this.#version++;
      return login;
    };
    try {
      await this.store.update(this.key, (stored) => (changing = apply(stored)));
      this.#lastSeen = { stored: await changing };
      this.#unsaved = undefined;
      return undefined;
    } catch (error) {
      // If it was the change that failed, this throws. A store that never asked for it is read instead.
      await (changing ?? apply(await this.#readOrLastSeen()));
      return this.#unsaved && this.#describeError(error);
    } finally {
      this.#retryAt = Date.now() + RETRY_MS;
      this.#version++;
    }
  }

  async #readOrLastSeen(): Promise<MaybeLogin> {
    try {
      return await this.store.read(this.key);
    } catch {
      return this.#lastSeen?.stored;
    }
  }

  /** A store's error may quote what it was given. */
  #describeError(error: unknown): string {
    const logins = [this.#lastSeen?.stored, this.#unsaved?.login];
    const secrets = logins.flatMap((one) => [
      one?.accessToken,
      one?.refreshToken,
      one?.client.secret,
    ]);
    return printableLine(redactSecrets(messageOf(error), secrets), 1000);
  }
}

/** A store, with the changes that it has not taken yet laid over it. */
export class StoreOverlay {
  readonly #endpoints = new Map<string, EndpointOverlay>();

  constructor(private readonly store: LoginStore) {}

  /** The current login. If the store cannot be read, it is the last one that could be. */
  read(key: string, warn = printWarning): MaybePromise<MaybeLogin> {
    return this.#endpoint(key).read(warn);
  }

  /** Makes a change, and gives the reason if it could not be saved. It rejects only if `change` does. */
  update(key: string, change: LoginUpdate): Promise<string | undefined> {
    return this.#endpoint(key).update(change);
  }

  /** Makes a change, and warns if it could not be saved. */
  async updateOrWarn(key: string, change: LoginUpdate, warn = printWarning): Promise<void> {
    const problem = await this.update(key, change);
    if (problem !== undefined)
      warn(
        `The new login is used, but is not saved, so the next run may have to log in. ${problem}`,
      );
  }

  #endpoint(key: string): EndpointOverlay {
    const endpoint = this.#endpoints.get(key) ?? new EndpointOverlay(this.store, key);
    this.#endpoints.set(key, endpoint);
    return endpoint;
  }
}

const overlays = new WeakMap<LoginStore, StoreOverlay>();

/** Credentials that share a store share its overlay, so none of them sends what another has spent. */
export function overlayOf(store: LoginStore): StoreOverlay {
  const overlay = overlays.get(store) ?? new StoreOverlay(store);
  overlays.set(store, overlay);
  return overlay;
}
