// A gateway logs in to a protected upstream by itself, as a host has no terminal to offer. Hosts
// start several copies at once, so the copies take turns: the first opens the browser, and the
// others then find its login in the store.
import { mkdir, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { loginKeyOf } from "../../auth/client/store.js";
import { userLogin } from "../../auth/client/user-login.js";
import { credentialsPath, hasOwnToken, sharedLoginOptions } from "../../host/logins.js";
import { sha256 } from "../../host/names.js";
import type { Credentials, HttpTarget } from "../../transports/http/client/target.js";
import { abortable, type MaybePromise } from "../../util/async.js";
import { lockFile } from "../../util/file-lock.js";
import { displayUrl, readUrl } from "../../util/http/urls.js";

/** After a login that did not succeed, no copy opens the browser again for this long. */
const PAUSE_MS = 60_000;
/** The store is read this often at most, as reading it for each call costs a third more CPU. */
const REREAD_MS = 250;

/** Gives the credentials for an upstream, unless it has a token of its own. */
export function loginForUpstream(target: HttpTarget): Credentials | undefined {
  if (hasOwnToken(target)) return undefined;
  const url = readUrl(target.url);
  const turn = `${credentialsPath()}.login-${sha256(loginKeyOf(url)).slice(0, 16)}`;
  const failed = `${turn}.failed`;
  let isPaused = false;
  let hasBegun = false;
  const login = userLogin({
    ...sharedLoginOptions(),
    beforeLogin() {
      if (isPaused)
        throw new Error(
          `A login to ${displayUrl(url)} has just failed. Try again in a minute, or run tenon login.`,
        );
      hasBegun = true;
    },
  });
  let latest: { header: MaybePromise<string | undefined>; at: number } | undefined;
  return {
    authorization(endpoint, warn) {
      if (!latest || performance.now() - latest.at > REREAD_MS)
        latest = { header: login.authorization(endpoint, warn), at: performance.now() };
      return latest.header;
    },
    sendAuthorized: login.sendAuthorized,
    async challenged(challenge) {
      const { signal } = challenge;
      await mkdir(dirname(turn), { recursive: true, mode: 0o700 });
      const locking = lockFile(turn);
      const unlock = await abortable(locking, signal).catch((error: unknown) => {
        void locking.then((release) => release()).catch(() => {});
        throw error;
      });
      try {
        const { mtimeMs = 0 } = (await stat(failed).catch(() => undefined)) ?? {};
        [isPaused, hasBegun] = [Date.now() - mtimeMs < PAUSE_MS, false];
        if (!isPaused) await rm(failed, { force: true });
        return await login.challenged(challenge);
      } catch (error) {
        if (hasBegun && !signal.aborted) await writeFile(failed, "", { mode: 0o600 });
        throw error;
      } finally {
        latest = undefined;
        await unlock();
      }
    },
  };
}
