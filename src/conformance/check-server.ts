import { validateHeaderName, validateHeaderValue } from "node:http";
import type { Transcript } from "../transcript/format.js";
import { clip, show } from "../transcript/json.js";
import { SPEC_REVISIONS, type SpecRevision } from "../transcript/revisions.js";
import type { Command } from "../util/process/launch.js";
import { judge } from "./judge.js";
import { vetCheck, vetChoice, vetSent } from "./options.js";
import { Examination } from "./probe-client/examination.js";
import { Run, type PlannedCalls } from "./probe-client/run.js";
import type { Site } from "./probe-client/web.js";
import { credentials } from "./probes/http.js";
import { nothingKnown } from "./probes/probe.js";
import { FULL_NOTE, pinned, TIMEOUT_MS, type CheckOptions, type Report } from "./report.js";

/** The options of `checkServer`. */
export interface CheckServerOptions extends CheckOptions {
  /**
   * The tools to call besides those that declare `readOnlyHint: true` and `openWorldHint: false`.
   * Give each tool's arguments, or `true` to have them generated from its schema. Set the option to
   * `false` to call no tool at all.
   */
  calls?: PlannedCalls;
  /** Makes the check use HTTP+SSE, even if the URL also serves Streamable HTTP. */
  sse?: boolean;
  /** @internal Whether the user's configuration enables a tool. */
  allows?: (name: string) => boolean;
}

function vet({ url, headers = {} }: Site): void {
  if (!URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) {
    throw new Error("The server's URL must begin with http:// or https://.");
  }
  for (const [name, value] of Object.entries(headers)) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  }
}

/** Runs the only probe that needs no token, for a server that refuses every request without one. */
async function checkTheDoor(run: Run, site: Site, only?: SpecRevision): Promise<void> {
  const url = run.recorder.redactor.url(site.url);
  const tried = Object.keys(site.headers ?? {}).some((name) => /^authorization$/i.test(name));
  run.notes.add(
    `The server ${tried ? "refused the credentials" : "demands credentials"}, so only its ` +
      `authorization was checked. For the rest, run "tenon login --url ${url}" or pass ` +
      '--header "Authorization: Bearer TOKEN".',
  );
  run.discard(run.callers);
  for (const revision of only ? [only] : SPEC_REVISIONS.slice(-2)) {
    const caller = await run.connect(revision);
    await credentials.run({ caller, known: nothingKnown(), run });
  }
}

/**
 * Finds out why a URL accepted no revision, and throws if the check cannot go on. Returns `"again"`
 * if the server turns out to use HTTP+SSE, in which case the check should be repeated.
 */
async function lookAround(
  run: Run,
  site: Site,
  examination: Examination,
  only?: SpecRevision,
): Promise<"again" | undefined> {
  const visits = [...examination.openings.values()].flatMap(({ visit }) => visit ?? []);
  const { redactor } = run.recorder;
  if (visits.every(({ status, error }) => status === undefined && error)) {
    throw new Error(`Cannot reach ${redactor.url(site.url)}: ${visits[0]?.error}.`);
  }
  if (visits.some(({ status }) => status === 401))
    return void (await checkTheDoor(run, site, only));
  if (visits.every(({ status }) => status === 403 || status === 429)) {
    throw new Error(
      `${redactor.url(site.url)} turns every request away with HTTP ${visits[0]?.status}.`,
    );
  }
  const moved = visits.find(({ status = 0 }) => status >= 300 && status < 400)?.headers.location;
  if (moved !== undefined && URL.canParse(moved, site.url)) {
    const url = clip(redactor.url(new URL(moved, site.url).href), 300);
    throw new Error(`The server redirects to ${url}. Check that URL instead.`);
  }
  if (
    run.transport === "sse" &&
    visits.every(({ method, streams }) => method === "GET" && !streams)
  ) {
    throw new Error(`${redactor.url(site.url)} does not answer a GET with an event stream.`);
  }
  if (run.transport === "sse" || !visits.every(({ status = 0 }) => status >= 400)) return undefined;
  const scout = await run.connect("2024-11-05");
  const { stream } = (await scout.web?.findEndpoint(run.timeoutMs / 5)) ?? {};
  await scout.close();
  const streams = stream?.status === 200 && stream.streams;
  run.discard(streams ? run.callers : [scout]);
  if (!streams) return undefined;
  run.transport = "sse";
  return "again";
}

function noteRefusals({ notes }: Run, { entries }: Transcript): void {
  const limited = entries.filter((entry) => entry.kind === "response" && entry.status === 429);
  if (limited.length > 0)
    notes.add(`${limited.length} requests met a rate limit, and were not judged.`);
}

function noteTools({ calls, listed, safe, notes }: Run): void {
  if (!calls) return;
  for (const name of Object.keys(calls).filter((named) => !listed.has(named))) {
    notes.add(`The server lists no tool named ${show(name)}, so it was not called.`);
  }
  const spared = [...listed].filter((name) => !safe.has(name) && !Object.hasOwn(calls, name));
  if (spared.length === 0) return;
  notes.add(
    `${spared.length} of ${listed.size} tools not called, for lack of readOnlyHint: true and ` +
      `openWorldHint: false (${clip(spared.join(", "), 100)}). --call NAME[=JSON] allows one.`,
  );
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
  target: Command | Site,
  options: CheckServerOptions = {},
): Promise<Report> {
  vetCheck("checkServer", target, options);
  vetChoice("checkServer", "sse", options.sse, [true, false]);
  vetSent(options.calls, "url" in target ? target.headers : undefined);
  const only = pinned(options.revision);
  if ("url" in target) vet(target);
  else if (options.sse) throw new Error("HTTP+SSE goes with a URL, and not with a command.");
  const run = new Run(target, options.calls ?? {}, options.timeoutMs ?? TIMEOUT_MS, options.allows);
  if (options.sse && "url" in target) run.transport = "sse";
  const hangUp = (): void => run.callers.forEach(({ line }) => line.gone());
  options.signal?.addEventListener("abort", hangUp);
  let examination: Examination;
  try {
    do {
      examination = new Examination(run, only, options);
      await examination.tour();
      options.signal?.throwIfAborted();
    } while (
      examination.spoken.length === 0 &&
      "url" in target &&
      !run.recorder.full &&
      (await lookAround(run, target, examination, only))
    );
    await examination.ordeal();
    options.signal?.throwIfAborted();
  } finally {
    options.signal?.removeEventListener("abort", hangUp);
    await Promise.all(run.callers.map((caller) => caller.close()));
  }
  const { spoken } = examination;
  if (run.recorder.full) run.notes.add(FULL_NOTE);
  else if (only && spoken.length > 0 && !spoken.includes(only)) {
    throw new Error(`The server does not speak ${only}. It speaks ${spoken.join(", ")}.`);
  }
  if (spoken.length > 0) noteTools(run);
  const transcript = run.transcript();
  if (spoken.length > 0) noteRefusals(run, transcript);
  return {
    findings: judge(transcript).filter(({ revision }) => revision === (only ?? revision)),
    revisions: spoken.filter((revision) => revision === (only ?? revision)),
    notes: [...run.notes].map((note) => run.recorder.redactor.text(note)),
    transcript,
  };
}
