// Keeps logins in one file, which only its owner can read and which several processes may share.
import { fileSystem, followSymlinks, writeFileAtomically } from "../../util/atomic-write.js";
import { lockFile } from "../../util/file-lock.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, quote } from "../../util/text.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";
import type { Login, LoginStore } from "./store.js";

const VERSION = 1;
const NOT_FOUND_CODES: unknown[] = ["ENOENT", "ENOTDIR"];
const CLIENT_SOURCES: unknown[] = ["given", "document", "registered"];

type Logins = Record<string, Login | undefined>;

const codeOf = (error: unknown): unknown => (error as NodeJS.ErrnoException).code;

const isString = (value: unknown): value is string => typeof value === "string";

function hasValidBinding({ tokenType, dpopKey: key }: JsonObject): boolean {
  if (key === undefined) return tokenType === undefined;
  const isKey = isObject(key) && [key.kty, key.alg, ...Object.values(key)].every(isString);
  return isKey && (tokenType === undefined || tokenType === "DPoP");
}

function isLogin(value: unknown): value is Login {
  if (!isObject(value) || !isObject(value.client)) return false;
  const { version, issuer, client, scopes, accessToken = "-", renewAt = 0 } = value;
  const {
    refreshToken = "",
    revocationEndpoint = "",
    lenient = false,
    omitsResource = false,
  } = value;
  const { id, method, source, secret = "", redirectUri = "" } = client;
  return (
    version === VERSION &&
    isString(issuer) &&
    URL.canParse(issuer) &&
    [value.resource, value.tokenEndpoint, revocationEndpoint, refreshToken].every(isString) &&
    [id, method, secret, redirectUri].every(isString) &&
    CLIENT_SOURCES.includes(source) &&
    [scopes, client.scopes ?? []].every((list) => Array.isArray(list) && list.every(isString)) &&
    [lenient, omitsResource].every((flag) => typeof flag === "boolean") &&
    typeof renewAt === "number" &&
    hasValidBinding(value) &&
    isString(accessToken) &&
    ACCESS_TOKEN_SYNTAX.test(accessToken)
  );
}

/** Reads all logins, and checks that of `url`. A damaged one is kept, and costs only its server. */
async function readLogins(path: string, url: string): Promise<Logins> {
  const fail = (problem: string): never => {
    throw new Error(`Cannot use the logins in ${path}: ${problem}`);
  };
  const bytes = await fileSystem()
    .readFile(path)
    .catch((error: unknown) =>
      NOT_FOUND_CODES.includes(codeOf(error)) ? undefined : fail(messageOf(error)),
    );
  const text = new TextDecoder().decode(bytes).trim();
  if (!text) return {};
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch {
    // The parser's message would quote the text, and with it a token.
    fail("it is not JSON in UTF-8. Delete it and log in again.");
  }
  const { version, logins } = isObject(parsed) ? parsed : {};
  if (typeof version === "number" && version > VERSION)
    fail(`it has version ${quote(version)}, which needs a newer Tenon.`);
  if (version !== VERSION || !isObject(logins))
    return fail("it is damaged, or another kind of file. Delete it and log in again.");
  if (logins[url] !== undefined && !isLogin(logins[url]))
    fail("it is damaged in this server's entry. Remove the entry or the file, and log in again.");
  return logins as Logins;
}

function writeLogins(path: string, logins: Logins): Promise<void> {
  const text = `${JSON.stringify({ version: VERSION, logins }, null, 2)}\n`;
  return writeFileAtomically(path, text, 0o600);
}

/**
 * Removes a spent refresh token or an ended login from a file that cannot be replaced, so that the
 * next process does not send it. Writing over the old bytes needs neither free space nor a writable
 * folder. `remainder` is what to keep of the login.
 */
async function eraseInPlace(
  path: string,
  url: string,
  old: Login,
  remainder?: Login,
): Promise<void> {
  const logins = await readLogins(path, url);
  if (logins[url]?.refreshToken !== old.refreshToken) throw new Error("The login has changed.");
  const file = await fileSystem().open(path, "r+");
  try {
    const before = await file.readFile();
    const text = JSON.stringify({ version: VERSION, logins: { ...logins, [url]: remainder } });
    // Writing the same bytes first shows that the real write will not stop half way.
    const { bytesWritten } = await file.write(before, 0, before.length, 0);
    if (bytesWritten < Math.max(before.length, Buffer.byteLength(text)))
      throw new Error("There is no room.");
    const padded = Buffer.alloc(before.length, " ");
    padded.write(text);
    await file.write(padded, 0, padded.length, 0);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Creates the file's folder and takes the file's lock. Returns the function that releases it. */
async function lock(path: string): Promise<() => Promise<void>> {
  await fileSystem().mkdir(process.getBuiltinModule("node:path").dirname(path), {
    recursive: true,
    mode: 0o700,
  });
  return lockFile(path);
}

/**
 * Makes a store that keeps logins in a file. It needs Node's file system.
 *
 * @example
 * const auth = userLogin({ store: fileStore("logins.json") });
 */
export function fileStore(path: string): LoginStore {
  if (typeof path !== "string" || !path)
    throw new TypeError('fileStore takes the path of a file, such as "logins.json".');
  const throwWriteError = (cause: unknown): never => {
    throw new Error(`Cannot write the logins in ${path}: ${messageOf(cause)}`, { cause });
  };
  return {
    read: async (url) => (await readLogins(path, url))[url],
    async update(url, change) {
      const real = await followSymlinks(path);
      const locking = lock(real);
      // If no lock can be created, no other process can save either. The update goes on without the
      // lock, because an expired token still has to be refreshed.
      const unlock = await locking.catch(() => undefined);
      try {
        const logins = await readLogins(path, url);
        const old = logins[url];
        const next = await change(old);
        if (next === old) return;
        await locking
          .then(() => writeLogins(real, { ...logins, [url]: next }))
          .catch(async (cause: unknown) => {
            const isRefreshTokenSpent =
              old?.refreshToken && old.refreshToken !== next?.refreshToken;
            if (old && (isRefreshTokenSpent || !next)) {
              const remainder = next && { ...old, refreshToken: undefined };
              await eraseInPlace(real, url, old, remainder).catch(() => throwWriteError(cause));
            }
            if (next) throwWriteError(cause);
          });
      } finally {
        await unlock?.();
      }
    },
  };
}
