// Real hosts use the support desk. `tenon add` writes each host's configuration, a scripted model
// asks for the calls, and `tenon tap` records the traffic for the checker.
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { judge } from "mcp-tenon/conformance";
import { serveHttp } from "mcp-tenon/node";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { bundle } from "../conformance/bundle.js";
import { builtCli, read, scratch } from "../inspector/support.js";
import { HOSTS } from "./hosts.js";
import { requireInstalled, requireLoopbackOnly } from "./preconditions.js";
import { LAST_WORDS, scriptedModel } from "./scripted-model.js";
import { newUser, runHost } from "./user.js";

requireLoopbackOnly("test:hosts");
for (const { program } of HOSTS) requireInstalled(program, "test/real-hosts/install.sh");

const TOOLS = [
  "create_followup_task",
  "export_tickets",
  "get_order",
  "refund_order",
  "search_tickets",
];
const CALLS: [string, object][] = [
  ["create_followup_task", { ticket: "T2", note: "Trace the parcel." }],
  ["get_order", { id: "A9" }],
  ["export_tickets", { msPerTicket: 0 }],
  ["refund_order", { id: "A1" }],
  ["get_order", { id: "A1" }],
];

const tenon = builtCli();
const temporary = scratch();
let deskProgram: string;
beforeAll(async () => {
  const { file, remove } = await bundle("examples/support-desk.ts");
  deskProgram = file;
  return remove;
});

/** Each function returns the target for `tenon add`: a desk behind a tap that writes this file. */
const TARGETS = {
  async stdio(transcript: string) {
    const tap = tenon.command("tap", "--out", transcript, "--", process.execPath, deskProgram);
    return ["--", tap.command, ...tap.args];
  },
  async http(transcript: string) {
    const desk = await serveHttp(supportDesk(), { port: 0 });
    const tap = tenon.start(["tap", "--out", transcript, "--url", desk.url]);
    onTestFinished(async () => {
      tap.kill();
      await desk.close();
    });
    const [url] = await once(createInterface({ input: tap.stdout }), "line");
    return ["--url", url];
  },
};

describe.each(HOSTS)("$name", (host) => {
  test.for(["stdio", "http"])("uses the desk over %s", async (transport, { signal }) => {
    const folder = temporary(`${host.name}-${transport}`);
    const transcript = join(folder, "transcript.jsonl");
    const model = await scriptedModel(host.api, CALLS);
    onTestFinished(model.close);
    const user = newUser(host, folder, model.url);

    const target = await TARGETS[transport](transcript);
    const added = await tenon.run(["add", "desk", "--to", host.name, ...target], "", user);
    expect(added.code, added.stderr).toBe(0);
    // A tap on stdio starts a new file for the host. A tap on HTTP goes on after the trial.
    const trialLength = transport === "http" ? read(transcript).entries.length : 0;

    const { stdout, stderr } = await runHost(host, user, "Help the customers.", signal);
    expect(stdout, stderr).toContain(LAST_WORDS);

    const offered = (name: string) => model.seen.tools.find((tool) => tool.name.endsWith(name));
    expect(TOOLS.filter(offered)).toEqual(TOOLS);
    expect(offered("get_order")).toMatchObject({
      description: "Look an order up by its id.",
      schema: { properties: { id: { type: "string" } }, required: ["id"] },
    });

    const [task, unknownOrder, exported, refund, orderAfterRefund] = model.seen.results;
    expect(task).toContain('{"id":"F1","ticket":"T2","note":"Trace the parcel."');
    expect(unknownOrder).toContain("No order A9.");
    expect(exported).toContain("Charged twice for one order");
    // Nobody was there to confirm the refund, so it must not have happened.
    expect(refund).toMatch(/confirm|elicitation/);
    expect(orderAfterRefund).toContain('"item":"Kettle","total":49,"status":"delivered"');

    const { header, entries } = read(transcript);
    const ofHost = entries.filter(({ kind }, index) => index >= trialLength || kind === "open");
    const findings = judge({ header, entries: ofHost });
    const revisions = findings.filter(({ status }) => status === "pass").map((one) => one.revision);
    expect([...new Set(revisions)]).toEqual([host.revisions[transport]]);
    expect(findings.filter(({ status }) => status === "fail")).toMatchObject(
      (host.brokenRules?.[transport] ?? []).map((rule) => ({ side: "client", rule })),
    );
  });
});
