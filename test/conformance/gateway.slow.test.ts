// A server that breaks no rule must break none behind the gateway, in whichever era it is reached.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { checkServer } from "mcp-tenon/conformance";
import { serveHttp } from "mcp-tenon/node";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { bundle } from "./bundle.js";
import { everyFeature } from "./peers/tenon-server.js";

const cli = await bundle("src/cli/main.ts");
const upstream = await serveHttp(everyFeature(), { port: 0 });
afterAll(() => Promise.all([cli.remove(), upstream.close()]));

const EXERCISED = [
  "tools.input-validated",
  "progress.increases",
  "logging.level",
  "roots.declared",
];

function expectClean({ findings, revisions }, exercised) {
  const having = (wanted) => findings.filter(({ status }) => status === wanted);
  expect(having("fail").map(({ revision, message }) => `${revision} ${message}`)).toEqual([]);
  expect(revisions).toEqual(SPEC_REVISIONS);
  expect(having("pass").map(({ rule }) => rule)).toEqual(expect.arrayContaining(exercised));
}

const argsFor = (revision) => [cli.file, "gateway", "--url", upstream.url, "--revision", revision];

test("the gateway adds no finding on stdio, before a stateless server", async () => {
  const report = await checkServer({ command: process.execPath, args: argsFor("2026-07-28") });
  expectClean(report, [...EXERCISED, "tasks.final", "rounds.asks-again", "jsonrpc.batch"]);
});

test.each([
  ["2026-07-28", ["tasks.final", "rounds.asks-again"]],
  ["2025-11-25", ["rounds.asks-again"]],
])("the gateway adds no finding over HTTP, before a server of %s", async (revision, exercised) => {
  const gateway = spawn(process.execPath, [...argsFor(revision), "--port", "0"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => gateway.kill());
  const [url] = await once(createInterface({ input: gateway.stdout }), "line");
  expectClean(await checkServer({ url }), [...EXERCISED, ...exercised, "headers.mismatch"]);
});
