// Keeps a login usable when its store fails. By the time that a save fails, the issuer has already
// invalidated the old refresh token, so the new login must not be lost. It is held in memory,
// together with the stored login that it replaces, and later reads try to save it again. It is used
// for as long as the store still holds the replaced login, and is dropped once another process has
// logged out or logged in.
import { isPromise, type MaybePromise } from "../../util/async.js";
import { messageOf, printableLine } from "../../util/text.js";
import { redactSecrets } from "../errors.js";
import type { Login, LoginStore } from "./store.js";

/** A function that takes the current login and returns its replacement. */
export type LoginUpdate = Parameters<LoginStore["update"]>[1];
/** A function that reports a problem which does not stop the request. */
export type Warn = (message: string) => void;

type MaybeLogin = Login | undefined;

/** The pause between attempts to save a change again. */
const RETRY_MS = 1000;

const PRIVATE_KEY_MEMBERS = ["d", "p", "q", "dp", "dq", "qi"];

const printWarning: Warn = (message) => console.warn(`[tenon] ${message}`);

/**
 * Whether the store still holds the login that was replaced. A missing refresh token counts as the
 * same, because `fileStore` erases a spent one from a file that it cannot replace.
 */
function isSameLogin(stored: MaybeLogin, replaced: MaybeLogin): boolean {
  if (!stored || !replaced) return !stored && !replaced;
  const { accessToken, refreshToken = replaced.refreshToken } = stored;
  return accessToken === replaced.accessToken && refreshToken === replaced.refreshToken;
}

/** One endpoint's stored login, with any change that has not been saved yet. */
class EndpointOverlay {
  /** The store's last known content. It is undefined until the store has first answered. */
  #lastSeen: { stored: MaybeLogin } | undefined;
  #unsaved: { login: MaybeLogin; replaced: MaybeLogin } | undefined;
  #retryAt = 0;
  #isReadFailing = false;
  /** Goes up at the start and end of each update, so that a read that overlaps one is repeated. */
  #version = 0;
  #updates: Promise<unknown> = Promise.resolve();
  #reading: Promise<MaybeLogin> | undefined;
  #nextRead: Promise<MaybeLogin> | undefined;

  constructor(
    private readonly store: LoginStore,
    private readonly key: string,
  ) {}

  /**
   * Reads the login. Concurrent callers share a read, but never one that began before they asked.
   */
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

  /**
   * Returns the login to use: the unsaved one if it still applies, and otherwise the stored one.
   */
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
      // If `change` itself failed, this throws its error. If the store failed before it called
      // `change`, the change is applied to what can be read from the store.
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

  /** Returns a store's error without secrets, since the error may quote the login. */
  #describeError(error: unknown): string {
    const logins = [this.#lastSeen?.stored, this.#unsaved?.login];
    const secrets = logins.flatMap((one) => [
      one?.accessToken,
      one?.refreshToken,
      one?.client.secret,
      ...PRIVATE_KEY_MEMBERS.map((name) => one?.dpopKey?.[name]),
    ]);
    return printableLine(redactSecrets(messageOf(error), secrets), 1000);
  }
}

/** A login store, together with the changes that it has failed to save. */
export class StoreOverlay {
  readonly #endpoints = new Map<string, EndpointOverlay>();

  constructor(private readonly store: LoginStore) {}

  /**
   * Returns the current login. If the store cannot be read, it returns the last one that was read.
   */
  read(key: string, warn = printWarning): MaybePromise<MaybeLogin> {
    return this.#endpoint(key).read(warn);
  }

  /**
   * Applies a change, and returns the reason if saving failed. It rejects only if `change` does.
   */
  update(key: string, change: LoginUpdate): Promise<string | undefined> {
    return this.#endpoint(key).update(change);
  }

  /** Applies a change, and warns if it could not be saved. */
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

/**
 * Returns a store's overlay. Credentials that share a store also share its overlay, so that none of
 * them sends a refresh token which another has spent.
 */
export function overlayOf(store: LoginStore): StoreOverlay {
  const overlay = overlays.get(store) ?? new StoreOverlay(store);
  overlays.set(store, overlay);
  return overlay;
}
