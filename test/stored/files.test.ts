// Files and `requestState` that release 7fe0542 wrote still open, and nothing in them is lost.
import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileStore, userLogin } from "mcp-tenon/auth";
import { formatTranscript, readTranscript } from "mcp-tenon/conformance";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { answer, makeAuditedCalls, openDesk } from "./desk.js";

const pathOf = (name: string) => `test/stored/samples/${name}`;
const textOf = (name: string) => readFileSync(pathOf(name), "utf8");
const parseLines = (text: string) => text.match(/.+/g)!.map((line) => JSON.parse(line));
afterEach(() => void vi.useRealTimers());

function tenon(...args: string[]) {
  return new Promise<{ code: unknown; stdout: string }>((resolve) =>
    execFile(process.execPath, ["--import", "tsx", "src/cli/main.ts", ...args], (error, stdout) =>
      resolve({ code: error?.code ?? 0, stdout }),
    ),
  );
}

function desk() {
  const opened = openDesk();
  onTestFinished(opened.close);
  return opened;
}

describe("a transcript", () => {
  it("is read whole, and written again as it was", () => {
    const text = textOf("transcript.jsonl");
    const transcript = readTranscript(text);
    expect(transcript.warnings).toEqual([]);
    expect(transcript.entries).toEqual(parseLines(text).slice(1));
    expect(parseLines(formatTranscript(transcript))).toEqual(parseLines(text));
  });

  it("is explained", async () => {
    const { stdout } = await tenon("explain", pathOf("transcript.jsonl"));
    expect(stdout).toContain('Added "退款" as item 1.');
  });
});

it("a baseline excuses the failure that it holds", async () => {
  const check = ["check", "--transcript", pathOf("transcript.jsonl"), "--rule", "message.envelope"];
  expect((await tenon(...check)).code).toBe(1);
  expect((await tenon(...check, "--baseline", pathOf("baseline.json"))).code).toBe(0);
});

it("a token file gives its token, and is refreshed as the client that it names", async () => {
  const url = "https://notes.example/mcp";
  const stored = JSON.parse(textOf("credentials.json")).logins[url];
  const folder = mkdtempSync(join(tmpdir(), "tenon-stored-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const store = fileStore(join(folder, "credentials.json"));
  copyFileSync(pathOf("credentials.json"), join(folder, "credentials.json"));
  const sent: RequestInit[] = [];
  const fetch = async (_url: string, init: RequestInit) => {
    sent.push(init);
    return Response.json({ access_token: "next-access", refresh_token: "next-refresh" });
  };
  const auth = userLogin({ store, fetch });

  vi.useFakeTimers({ toFake: ["Date"], now: stored.renewAt - 1 });
  expect(await auth.authorization(url)).toBe("Bearer sample-access");
  vi.setSystemTime(stored.renewAt);
  expect(await auth.authorization(url)).toBe("Bearer next-access");
  expect(sent).toMatchObject([
    {
      headers: { authorization: `Basic ${btoa("client-1:sample-secret")}` },
      body: expect.stringContaining("refresh_token=sample-refresh"),
    },
  ]);
  const tokens = { accessToken: "next-access", refreshToken: "next-refresh", renewAt: undefined };
  expect(await store.read(url)).toEqual({ ...stored, ...tokens });
});

// Tenon never reads audit records. What must keep working is the user's program that does.
it("audit records of the same calls still have every field, with the same value", async () => {
  const opened = desk();
  await makeAuditedCalls(opened);
  const varying = { time: expect.stringMatching(/^\d{4}-.*Z$/), durationMs: expect.any(Number) };
  const stored = parseLines(textOf("audit.jsonl")).map((record) => ({ ...record, ...varying }));
  expect(opened.records.slice(0, stored.length)).toMatchObject(stored);
});

describe("requestState", () => {
  const { writtenAt, params, chargeKey, requestState } = JSON.parse(textOf("sealed.json"));
  const retry = { ...params, requestState, inputResponses: { town: answer("Turin") } };

  it("keeps its answer, its finished step, its open question and its idempotency key", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: writtenAt });
    const { ask, charges } = desk();
    const text = `R-7 for Ada in Turin, shipped as ${chargeKey.replace("charge", "ship")}`;
    expect(await ask("tools/call", retry)).toMatchObject({ result: { content: [{ text }] } });
    expect(charges).toEqual([]);
  });

  it("is still closed to another caller, and still expires", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: writtenAt });
    const { ask } = desk();
    expect((await ask("tools/call", retry, "bob")).error.message).toMatch(/integrity/);
    vi.setSystemTime(writtenAt + 15 * 60_000);
    expect((await ask("tools/call", retry)).error.message).toMatch(/expired/);
  });
});
