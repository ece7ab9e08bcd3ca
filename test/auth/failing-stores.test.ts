// Tests logins while their store fails, and while another process changes it.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileStore, type LoginStore } from "mcp-tenon/auth";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { memoryLoginStore } from "../../src/auth/client/store.js";
import { callForText } from "./support.js";
import { mockWeb } from "./web.js";

const files = process.getBuiltinModule("node:fs/promises");
const { open } = files;
const errorOf = (code: string) => Object.assign(new Error(`${code}: it failed`), { code });
const refreshTokensSent = (web) => web.tokenRequests.flatMap((form) => form.refresh_token ?? []);
const advanceClock = (ms: number) => vi.setSystemTime(Date.now() + ms);
afterEach(() => void vi.useRealTimers().restoreAllMocks());

function newPath() {
  const folder = mkdtempSync(join(tmpdir(), "tenon-logins-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "credentials.json");
}

/** A function that makes a store fail from now on, and returns the spy that does so. */
type Failure = (store: LoginStore) => { mockRestore(): void };

const FILE_FAILURES: Record<string, Failure> = {
  "the disk is full": () =>
    vi
      .spyOn(files, "open")
      .mockImplementation((path, flags, mode) =>
        flags === "r+" ? open(path, flags, mode) : Promise.reject(errorOf("ENOSPC")),
      ),
  "no lock can be made": () => vi.spyOn(files, "writeFile").mockRejectedValue(errorOf("EACCES")),
};
const FAILURES: Record<string, Failure> = {
  ...FILE_FAILURES,
  "nothing can be written": () => vi.spyOn(files, "open").mockRejectedValue(errorOf("EROFS")),
  "a store throws at once": (store) => vi.spyOn(store, "update").mockRejectedValue(errorOf("EIO")),
  "a store throws what it was given": (store) =>
    vi.spyOn(store, "update").mockImplementation(async (url, change) => {
      throw new Error(`EIO: ${JSON.stringify(await change(await store.read(url)))}`);
    }),
};

function setUp() {
  vi.useFakeTimers({ toFake: ["Date"] });
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const [web, path] = [mockWeb(), newPath()];
  const revoked: unknown[] = [];
  web.metadata.revocation_endpoint = "https://sso.example/revoke";
  web.routes["https://sso.example/revoke"] = async (request) => {
    revoked.push(new URLSearchParams(await request.text()).get("token"));
    return new Response();
  };
  const store = fileStore(path);
  const warnings = () => warn.mock.calls.join("\n");
  return { web, path, store, revoked, warnings, auth: web.login({ store }) };
}

describe.each(Object.entries(FAILURES))("when %s", (_name, fail) => {
  it("new tokens are used with a warning, no spent one is sent, and they are saved later", async () => {
    const { web, store, auth, warnings } = setUp();
    const client = await web.connect(auth);
    const failure = fail(store);
    web.end("access");
    await Promise.all([1, 2, 3].map(() => callForText(client, "whoami")));
    advanceClock(600_000);
    await callForText(client, "whoami");
    web.end("access");
    await callForText(await web.connect(web.login({ store })), "whoami");
    expect(refreshTokensSent(web)).toEqual(["refresh-3", "refresh-5", "refresh-7"]);
    expect(web.pages).toHaveLength(1);
    expect(warnings()).toMatch(/is not saved.*E[A-Z]+:/);
    expect(warnings()).not.toMatch(/(access|refresh)-\d/);

    failure.mockRestore();
    advanceClock(1000);
    await callForText(client, "whoami");
    expect(await store.read(web.url)).toMatchObject({ refreshToken: "refresh-9" });
  });

  it("a first login and its registration are used, with a warning", async () => {
    const { web, store, auth, warnings } = setUp();
    fail(store);
    const client = await web.connect(auth);
    expect(await callForText(client, "erase")).toBe("erased");
    expect([web.pages.length, web.registrations.length]).toEqual([2, 1]);
    expect(warnings()).toContain("is not saved");
  });

  it("a logout revokes the newest token, and ends the login here", async () => {
    const { web, store, auth, revoked } = setUp();
    await web.connect(auth);
    fail(store);
    advanceClock(600_000);
    await auth.authorization(web.url);
    const outcome = await auth.logout(web.url).catch((error) => error.message);
    expect(outcome).toEqual(
      (await store.read(web.url)) ? expect.stringContaining("still in the store") : true,
    );
    expect([revoked, await auth.authorization(web.url)]).toEqual([["refresh-5"], undefined]);
  });

  it("a token that was not saved ends with another process's logout", async () => {
    const { web, path, store, auth } = setUp();
    await web.connect(auth);
    fail(store);
    advanceClock(600_000);
    expect(await auth.authorization(web.url)).toBe("Bearer access-4");
    rmSync(path);
    expect(await auth.authorization(web.url)).toBeUndefined();
  });
});

it.each(Object.entries(FILE_FAILURES))(
  "when %s, the next process finds no spent token, and other logins are whole",
  async (_name, fail) => {
    const { web, path, store, auth } = setUp();
    await web.connect(auth);
    const other = { ...(await store.read(web.url))!, refreshToken: "another-退" };
    await store.update("https://other.example", () => other);
    fail(store);
    advanceClock(600_000);
    await auth.authorization(web.url);
    expect(readFileSync(path, "utf8")).not.toContain("refresh-3");
    expect(await auth.logout(web.url)).toBe(true);
    expect(JSON.parse(readFileSync(path, "utf8")).logins).toEqual({
      "https://other.example": other,
    });
  },
);

it("a store that can no longer be read gives one warning, and the login goes on", async () => {
  const { web, store, auth, warnings } = setUp();
  const client = await web.connect(auth);
  for (const method of ["read", "update"] as const)
    vi.spyOn(store, method).mockRejectedValue(errorOf("EIO"));
  for (let round = 0; round < 2; round++) {
    web.end("access");
    expect(await callForText(client, "whoami")).toBe("ada");
  }
  expect(refreshTokensSent(web)).toEqual(["refresh-3", "refresh-5"]);
  expect(warnings().match(/last read/g)).toHaveLength(1);
});

describe("the value for the header", () => {
  it("follows another process's logout and its login as someone else", async () => {
    const { web, path, auth } = setUp();
    await web.connect(auth);
    const elsewhere = web.login({ store: fileStore(path) });
    await elsewhere.logout(web.url);
    expect(await auth.authorization(web.url)).toBeUndefined();
    await web.connect(elsewhere);
    expect(await auth.authorization(web.url)).toBe("Bearer access-5");
  });

  it("comes from a read that began after it was asked for, and many callers share one", async () => {
    const [web, store] = [mockWeb(), memoryLoginStore()];
    const auth = web.login({ store });
    await web.connect(auth);
    const stale = await store.read(web.url);
    let finish;
    const read = vi.spyOn(store, "read");
    read.mockReturnValueOnce(new Promise((resolve) => (finish = resolve)));
    const early = auth.authorization(web.url);
    await store.update(web.url, () => undefined);
    const late = Array.from({ length: 1000 }, () => auth.authorization(web.url));
    finish(stale);
    expect(await early).toBe("Bearer access-2");
    expect(new Set(await Promise.all(late))).toEqual(new Set([undefined]));
    expect(read).toHaveBeenCalledTimes(2);
  });
});
