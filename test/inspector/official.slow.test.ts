// A conversation between an official client and an official server, from the tap to the replay.
import { describe, expect, onTestFinished, test } from "vitest";
import { connectOfficialClient } from "../../scripts/fixtures/official-client.js";
import { asTarget, listening, script } from "../../scripts/fixtures/processes.js";
import { SCENARIOS } from "../../scripts/fixtures/scenarios.js";
import { serverFor } from "../../scripts/fixtures/tap-scenario.js";
import { builtCli, read, scratch } from "./support.js";

const tenon = builtCli();
const path = scratch();

async function served(command) {
  const running = await listening(command);
  onTestFinished(async () => void (await running.stop()));
  return running;
}

async function visit(revision, target) {
  const visitor = await connectOfficialClient(revision, target);
  await SCENARIOS.http.run(visitor, revision).finally(visitor.close);
}

describe.each([
  ["stdio", "2025-11-25"],
  ["http", "2025-11-25"],
  ["http", "2026-07-28"],
])("over %s under %s", (transport, revision) => {
  test("it is tapped, explained, judged and replayed", async () => {
    const file = path(`${transport}-${revision}.jsonl`);
    const reach = (command) => (transport === "http" ? served(command) : command);
    const official = await reach(serverFor(revision, { transport }));
    await visit(revision, await reach(tenon.command("tap", "--out", file, ...asTarget(official))));
    expect(read(file).warnings).toEqual([]);

    const replayServer = tenon.command(
      "replay",
      file,
      "--serve",
      ...(transport === "http" ? ["--port", "0"] : []),
    );
    await visit(revision, await reach(replayServer));

    const [explained, judged, same, other] = await Promise.all([
      tenon.run(["explain", file]),
      tenon.run(["check", "--transcript", file, "--json"]),
      tenon.run(["replay", file, "--timeout", "60", ...asTarget(official)]),
      tenon.run([
        "replay",
        file,
        "--timeout",
        "60",
        ...asTarget(script("examples/support-desk.ts")),
      ]),
    ]);
    expect(explained.stdout).toContain(`revision  ${revision}`);
    expect(explained.stdout).toMatch(/Cleared, and composted\. {2}\(answers step \d+ in /);
    expect(explained.stdout).toContain("✓ The server listed 8 tools");
    expect(judged.code).toBe(0);
    expect(
      JSON.parse(judged.stdout).findings.filter(({ status }) => status === "pass").length,
    ).toBeGreaterThan(30);
    expect(same).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^✓ (\d+) of the server's \1 messages/),
    });
    expect(other.stdout).toMatch(/- recorded {2}"greenhouse"\n.*\+ live +"support-desk"/);
    expect(other.code).toBe(1);
  });
});
