// Records spec-fixtures/ afresh: npm run fixtures [-- REVISION...]
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatTranscript, readTranscript } from "mcp-tenon/conformance";
import { SPEC_CASES } from "./fixtures/spec-cases.js";
import { scenariosOf } from "./fixtures/scenarios.js";
import { release, SDKS } from "./fixtures/sdks.js";
import { tapScenario } from "./fixtures/tap-scenario.js";

function recordedFrom(revision, { tasks }) {
  if (SDKS[revision]) return `${release(SDKS[revision])} as client and server`;
  const { name, version } = JSON.parse(readFileSync("package.json", "utf8"));
  const server = tasks ? `${name} ${version}` : release("@modelcontextprotocol/server");
  return `${release("@modelcontextprotocol/client")} and ${server}`;
}

async function recorded(revision, scenario) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-fixture-"));
  const file = join(folder, "tap.jsonl");
  await tapScenario(revision, scenario, file);
  // The newest client asks for `server/discover` in a process of its own, which it then ends.
  const runs = [`${file}.previous`, file]
    .filter(existsSync)
    .map((run) => readTranscript(readFileSync(run, "utf8")));
  const [{ header }] = runs;
  const entries = runs.flatMap((run, at) => {
    const later = Date.parse(run.header.started) - Date.parse(header.started);
    return run.entries.map((entry) => ({
      ...entry,
      time: Number((entry.time + later).toFixed(1)),
      connection: at + 1,
    }));
  });
  rmSync(folder, { recursive: true });
  const source = `${scenario.about}. Recorded from ${recordedFrom(revision, scenario)}.`;
  return { header: { ...header, source }, entries };
}

function written(revision, { about, subject, lines }) {
  const source = `${about}. Written from revision ${revision} of the spec and JSON-RPC 2.0, not recorded.`;
  const messages = lines(revision).map(([from, message]) => {
    const text = typeof message === "string" ? message : JSON.stringify(message);
    return { kind: "message", from, text };
  });
  const events = [{ kind: "open", transport: "stdio" }, ...messages];
  return {
    header: { format: "tenon-transcript", version: 1, source, subject },
    entries: events.map((event) => ({ time: 0, connection: 1, ...event })),
  };
}

const wanted = process.argv.slice(2);
for (const revision of wanted.length > 0 ? wanted : Object.keys(SDKS)) {
  if (!(revision in SDKS)) throw new Error(`There is no revision ${revision}.`);
  const save = (name, transcript) => {
    const path = join("spec-fixtures", revision, `${name}.jsonl`);
    writeFileSync(path, formatTranscript(transcript));
    console.log(`${path}: ${transcript.entries.length} entries`);
  };
  mkdirSync(join("spec-fixtures", revision), { recursive: true });
  for (const [name, specCase] of Object.entries(SPEC_CASES))
    save(name, written(revision, specCase));
  for (const [name, scenario] of scenariosOf(revision))
    save(name, await recorded(revision, scenario));
}
// The oldest client keeps a timer running for a request that it has cancelled.
process.exit();
