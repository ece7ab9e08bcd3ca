// Tenon's client uses a server on each official SDK, and each SDK's client uses a Tenon server.
import { text } from "node:stream/consumers";
import { connect, serveHttp } from "mcp-tenon/node";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launch } from "../../src/util/process/launch.js";
import { bundle } from "../conformance/bundle.js";
import { requireLoopbackOnly } from "../real-hosts/preconditions.js";
import { SDKS, startHttp } from "./index.js";
import { tenonServer } from "./tenon-server.js";

const HANDSHAKE = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const NEWEST = { handshake: "2025-11-25", stateless: "2026-07-28" };

/**
 * Gives a case for each variant in each of its eras. Tenon is held back from 2026-07-28 only where
 * the other side would speak it, so every other case also tests how the two sides find a revision.
 */
const casesOf = (variants) =>
  variants.flatMap((variant) =>
    variant.eras.map((era) => ({
      variant,
      title: NEWEST[era] + (variant.setting ? `, with ${variant.setting}` : ""),
      revision: NEWEST[era],
      revisions: era === variant.eras.at(-1) ? [...HANDSHAKE, NEWEST.stateless] : HANDSHAKE,
    })),
  );

/** Takes the same steps as the `tour` mode of each SDK's program. */
async function tour(client) {
  const progress = [];
  return {
    tools: await client.listTools(),
    resources: await client.listResources(),
    templates: await client.listResourceTemplates(),
    prompts: await client.listPrompts(),
    add: await client.callTool("add", { a: 2, b: 3 }),
    fail: await client.callTool("fail"),
    count: await client.callTool("count", {}, { onProgress: (report) => progress.push(report) }),
    progress,
    ask: await client.callTool("ask"),
    text: await client.readResource("note://text"),
    bytes: await client.readResource("note://bytes"),
    day: await client.readResource("note://days/monday"),
    greet: await client.getPrompt("greet", { who: "Ada" }),
  };
}

const sortedBy = (key, list) => list.toSorted((a, b) => (a[key] < b[key] ? -1 : 1));
const saying = (text) => ({ content: [{ type: "text", text }] });

function expectTour(seen) {
  const annotations = { readOnlyHint: true, openWorldHint: false };
  expect(sortedBy("name", seen.tools)).toMatchObject([
    { name: "add", annotations, outputSchema: { required: ["sum"] } },
    { name: "ask", annotations },
    { name: "count", annotations },
    { name: "fail", annotations },
  ]);
  expect(sortedBy("uri", seen.resources)).toMatchObject([
    { uri: "note://bytes", mimeType: "application/octet-stream" },
    { uri: "note://text", mimeType: "text/plain" },
  ]);
  // Some SDKs run each notification's handler as a task of its own, in no fixed order.
  expect(sortedBy("progress", seen.progress)).toMatchObject(
    [1, 2, 3].map((progress) => ({ progress, total: 3 })),
  );
  expect(seen).toMatchObject({
    templates: [{ uriTemplate: "note://days/{day}" }],
    prompts: [{ name: "greet", arguments: [{ name: "who", required: true }] }],
    add: { structuredContent: { sum: 5 } },
    fail: { isError: true, ...saying(expect.stringContaining("It went wrong.")) },
    count: saying("Counted to 3."),
    ask: saying("Hello, Ada."),
    text: { contents: [{ uri: "note://text", text: "Grüße, 世界" }] },
    bytes: { contents: [{ uri: "note://bytes", blob: "AP+A" }] },
    day: { contents: [{ uri: "note://days/monday", text: "Notes for monday." }] },
    greet: { messages: [{ role: "user", content: { type: "text", text: "Greet Ada." } }] },
  });
}

async function sdkTarget(transport, { command, args }) {
  if (transport === "stdio") return { command, args, onStderr() {} };
  const { url, close } = await startHttp({ command, args });
  onTestFinished(close);
  return { url };
}

let tenonProgram;
beforeAll(async () => {
  tenonProgram = await bundle("test/sdks/tenon-server.ts");
  return tenonProgram.remove;
});

async function tenonTarget(transport, revisions) {
  if (transport === "stdio") return [process.execPath, tenonProgram.file, ...revisions];
  const { url, close } = await serveHttp(tenonServer(revisions), { port: 0 });
  onTestFinished(() => close());
  return [String(url)];
}

for (const sdk of SDKS) {
  // Where CI is set, an SDK that is not installed is a failure.
  describe.skipIf(sdk.lacks && !process.env.CI)(sdk.name, () => {
    beforeAll(() => {
      expect(sdk.lacks).toBeUndefined();
      requireLoopbackOnly("test:sdks");
    });

    for (const transport of ["stdio", "http"]) {
      for (const { variant, title, revision, revisions } of casesOf(sdk[transport])) {
        test(`serves Tenon's client on ${transport} under ${title}`, async () => {
          const questions = [];
          const warnings = [];
          const client = await connect(await sdkTarget(transport, variant), {
            revisions,
            elicit(question) {
              questions.push(question);
              return { action: "accept", content: { name: "Ada" } };
            },
            onWarning: (warning) => warnings.push(warning),
          });
          onTestFinished(() => client.close());
          expect([client.revision, client.serverInfo.name]).toEqual([revision, "peer"]);
          expectTour(await tour(client));
          expect(questions).toMatchObject([
            { message: "What is your name?", requestedSchema: { required: ["name"] } },
          ]);
          expect(warnings).toEqual([]);
        });
      }

      for (const { variant, title, revision, revisions } of casesOf(sdk.tour)) {
        test(`uses Tenon's server on ${transport} under ${title}`, async () => {
          const args = [...variant.args, ...(await tenonTarget(transport, revisions))];
          const { child, exited, stop } = await launch({ command: variant.command, args });
          onTestFinished(() => stop(100));
          const [printed, logged] = await Promise.all([text(child.stdout), text(child.stderr)]);
          expect((await exited).code, logged).toBe(0);
          const seen = JSON.parse(printed);
          expect(seen.count._meta.revision).toBe(revision);
          expectTour(seen);
        });
      }
    }
  });
}
