import { clip } from "../transcript/json.js";
import { Recorder } from "../transcript/recorder.js";
import { secretsIn } from "../transcript/redaction.js";
import { SPEC_REVISIONS } from "../transcript/revisions.js";
import type { Command } from "../util/process/launch.js";
import { judge } from "./judge.js";
import { perform, type Performance } from "./mock-server/performance.js";
import { AWKWARD, PLAIN } from "./mock-server/scenes.js";
import { vetCheck, vetChoice } from "./options.js";
import { pooled } from "./probe-client/time.js";
import { FULL_NOTE, pinned, TIMEOUT_MS, type CheckOptions, type Report } from "./report.js";

/** This many copies of the client run at once. */
const WIDTH = 5;

/** The options of `checkClient`. */
export interface CheckClientOptions extends CheckOptions {
  /**
   * With `http`, the default, a URL is appended to the client's command. With `stdio`, a server's
   * command is appended.
   */
  transport?: "http" | "stdio";
}

/** Describes how a client's process ended, for a message about a client that did too little. */
function fateOf({ exit, stderr }: Performance): string {
  const words =
    stderr.findLast((line) => /error/i.test(line)) ?? stderr.findLast((line) => line.trim());
  const fate = exit
    ? `It ended with ${exit.signal ?? `code ${exit.code}`}`
    : "It had to be stopped";
  return words ? `${fate}, and said: ${clip(words.trim(), 300)}` : `${fate}.`;
}

/**
 * Whether a client declined the revision that the server offered. That is allowed, and is not
 * judged.
 */
function declined({ play: { joined, shookHands, habits } }: Performance): boolean {
  return !joined && shookHands && habits.asked !== habits.revision;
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
  vetCheck("checkClient", client, options);
  vetChoice("checkClient", "transport", options.transport, ["http", "stdio"]);
  const { transport = "http", timeoutMs = TIMEOUT_MS, signal, onProgress } = options;
  const only = pinned(options.revision);
  const secrets = secretsIn(client.env);
  const recorder = new Recorder({ source: "tenon check-client", subject: "client", secrets });
  const theatre = { client, recorder, timeoutMs, signal };

  const plain: Performance[] = [];
  await pooled(only ? [only] : SPEC_REVISIONS, WIDTH, async (revision) => {
    plain.push(await perform(theatre, PLAIN, { revision, transport }));
  });
  signal?.throwIfAborted();
  const [first] = plain;
  if (first && !recorder.full && !plain.some(({ appeared }) => appeared)) {
    const given = transport === "http" ? "a server's URL" : "a server's command";
    const fate = recorder.redactor.text(fateOf(first));
    throw new Error(`The client never connected. Its last arguments are ${given}. ${fate}`);
  }
  const joined = plain.filter(({ play }) => play.joined).map(({ play }) => play.habits);
  if (only && plain.every(declined)) throw new Error(`The client does not speak ${only}.`);

  const scenes = AWKWARD.filter(({ name }) => options.parts?.includes(name) ?? true);
  const bill = joined.flatMap((habits) =>
    scenes.filter(({ when }) => !when || when(habits)).map((scene) => ({ scene, habits })),
  );
  await pooled(bill, WIDTH, async (act) => {
    if (recorder.full) return;
    await perform(theatre, act.scene, act.habits);
    const done = bill.findLast(({ habits }) => habits === act.habits) === act;
    if (done) onProgress?.(`${act.habits.revision}: played every scene`);
  });
  signal?.throwIfAborted();

  const dropped = new Set(plain.filter(declined).flatMap(({ connections }) => connections));
  const { header, entries } = recorder.transcript;
  const transcript = {
    header,
    entries: entries.filter(({ connection }) => !dropped.has(connection)),
  };
  const idle = plain.find((one) => !declined(one) && !one.play.joined) ?? first;
  const notes =
    joined.length === 0 && idle ? [`The client never listed the tools. ${fateOf(idle)}`] : [];
  if (recorder.full) notes.push(FULL_NOTE);
  return {
    findings: judge(transcript),
    revisions: joined.map(({ revision }) => revision).sort(),
    notes: notes.map((note) => recorder.redactor.text(note)),
    transcript,
  };
}
