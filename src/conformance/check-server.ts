import { validateHeaderName, validateHeaderValue } from "node:http";
import type { RecordedHeaders } from "../transcript/format.js";
import { clip } from "../transcript/json.js";
import { SPEC_REVISIONS, type SpecRevision } from "../transcript/revisions.js";
import type { Command } from "../util/process/launch.js";
import { CallPlan, type PlannedCalls } from "./call-plan.js";
import { bearerChallenge } from "./challenge.js";
import {
  validateAllowedValue,
  validateCallsAndHeaders,
  validateCheckArguments,
  type CheckOptions,
} from "./options.js";
import type { HttpCheckTarget } from "./probe-client/http.js";
import { ServerCheckRun } from "./probe-client/run.js";
import { ServerCheck } from "./probe-client/server-check.js";
import { tryCredentials } from "./probes/http.js";
import { validCallsProbe } from "./probes/tools.js";
import {
  chosenRevision,
  DEFAULT_CHECK_TIMEOUT_MS,
  MEMORY_LIMIT_REASON,
  reportOn,
  type Report,
} from "./report.js";
import { partsWanted } from "./selection.js";
import { noteUnjudged } from "./unjudged.js";

/** The options of `checkServer`. */
export interface CheckServerOptions extends CheckOptions {
  /**
   * The tools to call besides those that declare `readOnlyHint: true` and `openWorldHint: false`.
   * Give each tool's arguments, or `true` to have them generated from its schema. In a name, `*`
   * stands for any text. Set the option to `false` to call no tool at all.
   */
  calls?: PlannedCalls;
  /** Also calls every tool that declares `readOnlyHint: true`, even if it reaches the outside world. */
  callReadOnly?: boolean;
  /** Makes the check use HTTP+SSE, even if the URL also serves Streamable HTTP. */
  sse?: boolean;
  /** @internal Whether the user's configuration enables a tool. */
  allows?: (name: string) => boolean;
}

function validateHttpTarget({ url, headers = {} }: HttpCheckTarget): void {
  if (!URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) {
    throw new Error("The server's URL must begin with http:// or https://.");
  }
  for (const [name, value] of Object.entries(headers)) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  }
}

/** Runs the only probe that needs no token, for a server that refuses every request without one. */
async function checkAuthorizationOnly(
  run: ServerCheckRun,
  target: HttpCheckTarget,
  { headers }: { headers: RecordedHeaders },
  only?: SpecRevision,
): Promise<void> {
  const url = run.recorder.redactor.url(target.url);
  const tried = Object.keys(target.headers ?? {}).some((name) => /^authorization$/i.test(name));
  const needsProofs =
    /^DPoP\b/i.test(headers["www-authenticate"] ?? "") && !bearerChallenge(headers);
  const remedy = needsProofs
    ? "let it take a bearer token, since the checker sends no DPoP proofs"
    : `run "tenon login --url ${url}" or pass --header "Authorization: Bearer TOKEN"`;
  run.notes.add(
    `The server ${tried ? "refused the credentials" : "demands credentials"}, so only its ` +
      `authorization was checked. For the rest, ${remedy}.`,
  );
  if (tried) run.unfinished.add("the server refused the credentials");
  run.discard(run.clients);
  for (const revision of only ? [only] : SPEC_REVISIONS.slice(-2)) {
    const client = await run.connect(revision);
    await tryCredentials({ client, run });
  }
}

/**
 * Finds out why a URL accepted no revision, and throws if the check cannot go on. Returns `"again"`
 * if the server turns out to use HTTP+SSE, in which case the check should be repeated.
 */
async function diagnoseHttpFailure(
  run: ServerCheckRun,
  target: HttpCheckTarget,
  check: ServerCheck,
  only?: SpecRevision,
): Promise<"again" | undefined> {
  const exchanges = [...check.attempts.values()].flatMap(({ exchange }) => exchange ?? []);
  const { redactor } = run.recorder;
  if (exchanges.every(({ status, error }) => status === undefined && error)) {
    const since = run.hasClosedStream ? " It stopped when its first event stream was closed." : "";
    throw new Error(`Cannot reach ${redactor.url(target.url)}: ${exchanges[0]?.error}.${since}`);
  }
  const refusal = exchanges.find(({ status }) => status === 401);
  if (refusal) return void (await checkAuthorizationOnly(run, target, refusal, only));
  if (exchanges.every(({ status }) => status === 403 || status === 429)) {
    throw new Error(
      `${redactor.url(target.url)} turns every request away with HTTP ${exchanges[0]?.status}.`,
    );
  }
  const moved = exchanges.find(({ status = 0 }) => status >= 300 && status < 400)?.headers.location;
  if (moved !== undefined && URL.canParse(moved, target.url)) {
    const url = clip(redactor.url(new URL(moved, target.url).href), 300);
    throw new Error(`The server redirects to ${url}. Check that URL instead.`);
  }
  if (
    run.transport === "sse" &&
    exchanges.every(({ method, isEventStream }) => method === "GET" && !isEventStream)
  ) {
    throw new Error(`${redactor.url(target.url)} does not answer a GET with an event stream.`);
  }
  if (run.transport === "sse" || !exchanges.every(({ status = 0 }) => status >= 400))
    return undefined;
  const sseClient = await run.connect("2024-11-05");
  const { stream } = (await sseClient.http?.findEndpoint(run.timeoutMs / 5)) ?? {};
  await sseClient.close();
  const isEventStream = stream?.status === 200 && stream.isEventStream;
  run.discard(isEventStream ? run.clients : [sseClient]);
  if (!isEventStream) return undefined;
  run.transport = "sse";
  run.hasClosedStream = true;
  return "again";
}

/**
 * Checks a server in every revision that it supports. A server that hangs, floods the connection or
 * crashes gets findings. The promise rejects only if the check cannot run, as when the server
 * cannot be started or reached.
 *
 * @example
 * const { findings } = await checkServer({ command: "node", args: ["server.js"] });
 * const failures = findings.filter(({ status }) => status === "fail");
 */
export async function checkServer(
  target: Command | HttpCheckTarget,
  options: CheckServerOptions = {},
): Promise<Report> {
  validateCheckArguments("checkServer", target, options);
  validateAllowedValue("checkServer", "sse", options.sse, [true, false]);
  validateAllowedValue("checkServer", "callReadOnly", options.callReadOnly, [true, false]);
  validateCallsAndHeaders(options.calls, "url" in target ? target.headers : undefined);
  const only = chosenRevision(options.revision);
  if ("url" in target) validateHttpTarget(target);
  else if (options.sse) throw new Error("HTTP+SSE goes with a URL, and not with a command.");
  const wants = partsWanted(options);
  const calls = new CallPlan(options.calls ?? {}, options.callReadOnly, options.allows);
  const run = new ServerCheckRun(target, calls, options.timeoutMs ?? DEFAULT_CHECK_TIMEOUT_MS);
  if (options.sse && "url" in target) run.transport = "sse";
  const disconnectAll = (): void => run.clients.forEach(({ receiver }) => receiver.markClosed());
  options.signal?.addEventListener("abort", disconnectAll);
  let check: ServerCheck;
  try {
    do {
      check = new ServerCheck(run, only, wants, options);
      await check.useFeatures();
      options.signal?.throwIfAborted();
    } while (
      check.supported.length === 0 &&
      "url" in target &&
      !run.recorder.full &&
      (await diagnoseHttpFailure(run, target, check, only))
    );
    await check.sendInvalidInput();
    options.signal?.throwIfAborted();
  } finally {
    options.signal?.removeEventListener("abort", disconnectAll);
    await Promise.all(run.clients.map((client) => client.close()));
  }
  const { supported } = check;
  if (run.recorder.full) run.unfinished.add(MEMORY_LIMIT_REASON);
  else if (only && supported.length > 0 && !supported.includes(only)) {
    throw new Error(`The server does not speak ${only}. It speaks ${supported.join(", ")}.`);
  }
  if (supported.length > 0) noteUnjudged(run);
  const notes = [...run.notes, ...(calls.note && wants(validCallsProbe.name) ? [calls.note] : [])];
  const revisions = supported.filter((revision) => revision === (only ?? revision));
  return reportOn(
    run.transcript(),
    options,
    revisions,
    notes.map((note) => run.recorder.redactor.text(note)),
  );
}
