import { withUnfinishedNotes } from "../transcript/check-notes.js";
import { Recorder } from "../transcript/recorder.js";
import { secretsIn } from "../transcript/redaction.js";
import { SPEC_REVISIONS } from "../transcript/revisions.js";
import { tellingStderr } from "../transcript/stderr.js";
import type { Command } from "../util/process/launch.js";
import { runScenario, type ScenarioRun } from "./mock-server/run-scenario.js";
import { EDGE_CASE_SCENARIOS, PLAIN_SCENARIO } from "./mock-server/scenarios.js";
import type { ClientProfile, Scenario } from "./mock-server/server.js";
import { validateAllowedValue, validateCheckArguments, type CheckOptions } from "./options.js";
import { runConcurrently } from "./probe-client/time.js";
import {
  chosenRevision,
  DEFAULT_CHECK_TIMEOUT_MS,
  MEMORY_LIMIT_REASON,
  reportOn,
  type Report,
} from "./report.js";
import { SCENARIO_NAMES } from "./scenario-names.js";
import { partsWanted } from "./selection.js";

/** This many copies of the client run at once. */
const CONCURRENT_CLIENTS = 5;

/** The options of `checkClient`. */
export interface CheckClientOptions extends CheckOptions {
  /**
   * With `http`, the default, a URL is appended to the client's command. With `stdio`, a server's
   * command is appended.
   */
  transport?: "http" | "stdio";
}

/** Describes how a client's process ended, for a message about a client that did too little. */
function describeClientExit({ exit, stderr }: ScenarioRun): string {
  const said = tellingStderr(stderr);
  const ending = exit
    ? `It ended with ${exit.signal ?? `code ${exit.code}`}`
    : "It had to be stopped";
  return said ? `${ending}, and said: ${said}` : `${ending}.`;
}

/**
 * Whether a client declined the revision that the server offered. That is allowed, and is not
 * judged.
 */
function declinedRevision({
  mock: { usedRevision, sentInitialize, profile },
}: ScenarioRun): boolean {
  return !usedRevision && sentInitialize && profile.requestedVersion !== profile.revision;
}

/** Returns the profiles, of those that are given oldest first, in which a scenario runs. */
function runsIn({ when, once }: Scenario, profiles: ClientProfile[]): ClientProfile[] {
  return profiles.filter((profile) => !when || when(profile)).slice(once ? -1 : 0);
}

/**
 * Checks a client by starting it once for each scenario, in every revision that it supports. The
 * client should connect, list the tools, call each one, and close. The promise rejects if the
 * client never connects.
 *
 * @example
 * const { findings } = await checkClient({ command: "node", args: ["client.js"] });
 * const failures = findings.filter(({ status }) => status === "fail");
 */
export async function checkClient(
  client: Command,
  options: CheckClientOptions = {},
): Promise<Report> {
  validateCheckArguments("checkClient", client, options);
  validateAllowedValue("checkClient", "transport", options.transport, ["http", "stdio"]);
  const { transport = "http", timeoutMs = DEFAULT_CHECK_TIMEOUT_MS, signal, onProgress } = options;
  const only = chosenRevision(options.revision);
  const secrets = secretsIn(client.env);
  const recorder = new Recorder({ source: "tenon check-client", subject: "client", secrets });
  const check = { client, recorder, timeoutMs, signal };

  const plainRuns: ScenarioRun[] = [];
  await runConcurrently(only ? [only] : SPEC_REVISIONS, CONCURRENT_CLIENTS, async (revision) => {
    plainRuns.push(await runScenario(check, PLAIN_SCENARIO, { revision, transport }));
  });
  signal?.throwIfAborted();
  const [first] = plainRuns;
  if (first && !recorder.full && !plainRuns.some(({ sentAnything }) => sentAnything)) {
    const given = transport === "http" ? "a server's URL" : "a server's command";
    const ending = recorder.redactor.text(describeClientExit(first));
    throw new Error(`The client never connected. Its last arguments are ${given}. ${ending}`);
  }
  const profiles = plainRuns
    .filter(({ mock }) => mock.usedRevision)
    .map(({ mock }) => mock.profile)
    .sort((a, b) => a.revision.localeCompare(b.revision));
  if (only && plainRuns.every(declinedRevision))
    throw new Error(`The client does not speak ${only}.`);

  const wants = partsWanted(options);
  const scenarios = EDGE_CASE_SCENARIOS.filter(({ name }) => wants(name));
  const planned = profiles.flatMap((profile) =>
    scenarios
      .filter((scenario) => runsIn(scenario, profiles).includes(profile))
      .map((scenario) => ({ scenario, profile })),
  );
  // The slow calls mostly wait, so they start first.
  const place = ({ scenario }: (typeof planned)[number]): number =>
    Number(scenario.name !== SCENARIO_NAMES.slowCall);
  planned.sort((a, b) => place(a) - place(b));
  await runConcurrently(planned, CONCURRENT_CLIENTS, async (next) => {
    if (recorder.full) return;
    await runScenario(check, next.scenario, next.profile);
    const done = planned.findLast(({ profile }) => profile === next.profile) === next;
    if (done) onProgress?.(`${next.profile.revision}: played every scene`);
  });
  signal?.throwIfAborted();

  const dropped = new Set(
    plainRuns.filter(declinedRevision).flatMap(({ connections }) => connections),
  );
  const { header, entries } = recorder.transcript;
  const kept = entries.filter(({ connection }) => !dropped.has(connection));
  const inactive =
    plainRuns.find((one) => !declinedRevision(one) && !one.mock.usedRevision) ?? first;
  const notes =
    profiles.length === 0 && inactive
      ? [
          recorder.redactor.text(
            `The client never listed the tools. ${describeClientExit(inactive)}`,
          ),
        ]
      : [];
  const isStuck = plainRuns.some(
    ({ mock, exit }) => mock.usedRevision && !exit && !mock.wasEachToolCalled,
  );
  const unfinished = [
    ...(isStuck
      ? ["the client fell silent in the plain scene, before it had called each tool"]
      : []),
    ...(recorder.full ? [MEMORY_LIMIT_REASON] : []),
    ...(profiles.length === 0 ? ["the client went no further than connecting"] : []),
  ];
  const transcript = withUnfinishedNotes({ header, entries: kept }, unfinished);
  return reportOn(
    transcript,
    options,
    profiles.map(({ revision }) => revision),
    notes,
  );
}
