// Our own server of MCP Apps and skills, alone and behind the gateway.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Server } from "mcp-tenon";
import { view } from "mcp-tenon/apps";
import { checkServer } from "mcp-tenon/conformance";
import { serveHttp } from "mcp-tenon/node";
import { addSkills } from "mcp-tenon/skills";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { RULES } from "../../src/conformance/rules/index.js";
import { bundle } from "./bundle.js";

const FILES = {
  "refunds/SKILL.md":
    '---\r\nname: refunds\r\ndescription: >\r\n  Refund an order.\r\nmetadata:\r\n  version: "1.0"\r\n---\r\n# Café\r\n',
  "refunds/assets/logo.png": Buffer.from([0x89, 0xff, 0x00]),
  "refunds/assets/the form.md": "\ufeffSign here.",
  "refunds/assets/empty.txt": "",
  "refunds/assets/latin.txt": Buffer.from("café", "latin1"),
  "refunds/partial/SKILL.md": "---\nname: partial\ndescription: Refund a part.\n---\n",
  "team/notes/SKILL.md": "---\nname: notes\ndescription: Take notes.\n---\n",
};

const cli = await bundle("src/cli/main.ts");
const folder = join(cli.folder, "skills");
for (const [path, contents] of Object.entries(FILES)) {
  await mkdir(dirname(join(folder, path)), { recursive: true });
  await writeFile(join(folder, path), contents);
}

const server = new Server({ name: "shop", version: "1.0.0", pageSize: 2 });
const annotations = { readOnlyHint: true, openWorldHint: false };
const cart = view({
  html: "<!doctype html><title>Cart</title>",
  csp: { connectDomains: ["https://api.example.com"] },
  permissions: { clipboardWrite: {} },
});
server.tool("cart", { annotations, view: cart }, () => ({ items: 1 }));
server.tool("refresh", { annotations, view: view({ visibility: ["app"] }) }, () => ({ items: 2 }));
await addSkills(server, folder);
const upstream = await serveHttp(server, { port: 0 });
afterAll(() => Promise.all([cli.remove(), upstream.close()]));

const serverRules = (family) =>
  RULES.filter(({ id, side }) => id.startsWith(`${family}.`) && side === "server").map(
    ({ id }) => id,
  );
const failures = ({ findings }) =>
  findings
    .filter(({ status }) => status === "fail")
    .map(({ revision, rule, message }) => `${revision} ${rule} ${message}`);
const passed = ({ findings }, revision) =>
  findings
    .filter((one) => one.status === "pass" && one.revision === revision)
    .map(({ rule }) => rule);

/** Expects no failure, and every rule of both extensions to pass in each era. */
function expectEveryRuleKept(report) {
  expect([...failures(report), ...report.unfinished]).toEqual([]);
  for (const revision of ["2025-11-25", "2026-07-28"]) {
    const kept = passed(report, revision);
    const all = [...serverRules("apps"), ...serverRules("skills")];
    expect(
      all.filter((rule) => !kept.includes(rule)),
      revision,
    ).toEqual([]);
  }
}

async function checkGateway(...args) {
  const gateway = spawn(process.execPath, [cli.file, "gateway", "--port", "0", ...args], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => gateway.kill());
  const [url] = await once(createInterface({ input: gateway.stdout }), "line");
  return checkServer({ url });
}

test("our server keeps every rule", async () => {
  expectEveryRuleKept(await checkServer({ url: upstream.url }));
});

test("it keeps them behind a gateway that opens sessions with it", async () => {
  expectEveryRuleKept(await checkGateway("--url", upstream.url, "--revision", "2025-11-25"));
});

test("it keeps them behind a gateway that gives it a prefix", async () => {
  const config = join(cli.folder, "mcp.json");
  await writeFile(config, JSON.stringify({ mcpServers: { shop: { url: upstream.url } } }));
  expectEveryRuleKept(await checkGateway("--config", config));
});
