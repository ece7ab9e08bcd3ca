// `tenon diff` as a release job runs it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Server } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { scratchFolder, tenon } from "../interop/reference.js";

async function serve(limit: number, revisions) {
  const server = new Server({ name: "shop", version: "1.0.0", revisions });
  server.tool("search", { inputSchema: z.object({ limit: z.number().max(limit) }) }, () => "");
  const listening = await serveHttp(server, { port: 0 });
  onTestFinished(() => listening.close());
  return ["--url", String(listening.url)];
}

function saved(text: string) {
  const file = join(scratchFolder(), "listing.json");
  writeFileSync(file, text);
  return file;
}

const fileWith = (tool) =>
  saved(
    JSON.stringify({
      ...{
        revision: "2025-11-25",
        capabilities: {},
        instructions: null,
        tools: [{ name: "t", ...tool }],
      },
      ...{ resources: [], resourceTemplates: [], prompts: [] },
    }),
  );

test("a listing is compared with a live server, under the listing's revision", async () => {
  const old = await tenon(
    "list",
    "--json",
    "--all-revisions",
    ...(await serve(100, ["2025-11-25", "2024-11-05"])),
  );
  const now = await serve(50, ["2026-07-28", "2025-11-25"]);
  const { code, stdout } = await tenon("diff", "--json", saved(old.stdout), ...now);
  expect(code).toBe(1);
  const ofServer = { subject: "server", path: "revisions" };
  expect(JSON.parse(stdout).changes).toEqual([
    {
      verdict: "breaking",
      ...ofServer,
      message: "Server: `revisions` no longer include 2024-11-05.",
    },
    {
      ...{ verdict: "breaking", subject: "tool search", path: "input.limit" },
      message: "Tool search: the input `limit` was at most 100, and is now at most 50.",
    },
    { verdict: "safe", ...ofServer, message: "Server: `revisions` now include 2026-07-28." },
  ]);
});

test("what cannot be judged fails unless it is allowed, and hidden text is shown", async () => {
  const files = [
    fileWith({ description: "Adds", inputSchema: { pattern: "a|b" } }),
    fileWith({ description: "Adds\u200b\u{e0041}\x9b2J", inputSchema: { pattern: "a|c" } }),
  ];
  const [strict, lenient] = await Promise.all([
    tenon("diff", ...files),
    tenon("diff", "--allow-unjudged", ...files),
  ]);
  expect([strict.code, lenient.code]).toEqual([1, 0]);
  expect(strict.stdout).toContain("Cannot judge (1)");
  expect(strict.stdout).toContain('- "Adds"\n    + "Adds\\u{200b}\\u{e0041}\\u{9b}2J"');
});

test("a listing that says nothing of the handshake gets a note", async () => {
  const target = await serve(1, ["2026-07-28"]);
  for (const flags of [[], ["--all-revisions"]]) {
    const file = saved((await tenon("list", "--json", ...flags, ...target)).stdout);
    const { code, stderr } = await tenon("diff", file, file);
    expect([code, stderr.includes("loss of initialize")]).toEqual([0, flags.length === 0]);
  }
});

test("a server that cannot be listed is not a breaking change", async () => {
  const result = await tenon("diff", fileWith({}), "--", process.execPath, "-e", "");
  expect(result).toMatchObject({ code: 2, stdout: "" });
});
