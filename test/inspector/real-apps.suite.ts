// The example apps of the MCP Apps project run in the inspector, directly and through the gateway.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { soon } from "./browser.js";
import { inspectors, OUTCOME } from "./live-user.js";
import { scratch } from "./support.js";
import { VIEW, viewFrame } from "./view-user.js";

const { tenon, inspect } = inspectors({ showsViews: true });
const path = scratch();
const NAMES = {
  "basic-vanillajs": "basic",
  "budget-allocator": "budget",
  "system-monitor": "monitor",
};
const commandOf = (app) => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${app}/dist/index.js`), "--stdio"],
});
const wordsOf = ({ command, args }) => ["--", command, ...args];

async function callsOf(user, name) {
  const entries = await user.recorded();
  return entries.filter(
    ({ kind, from, text }) =>
      kind === "message" &&
      from === "client" &&
      text.includes('"tools/call"') &&
      JSON.parse(text).params.name === name,
  ).length;
}

/** For each app: its tool, and what a user does with its view. `prefix` is the gateway's. */
const APPS = {
  "basic-vanillajs": [
    "get-time",
    async (frame, user, prefix) => {
      const time = () => frame.locator("#server-time").innerText();
      await soon(time).toMatch(/^\d{4}-/);
      const first = await time();
      expect(await user.text(OUTCOME)).toContain(first);
      await frame.getByRole("button", { name: "Get Server Time" }).click();
      await soon(time).not.toBe(first);
      expect(await time()).toMatch(/^\d{4}-/);
      expect(await callsOf(user, `${prefix}get-time`)).toBe(2);
      await frame.getByRole("button", { name: "Send Message" }).click();
      await user.shows(VIEW, /in the chat, as the user\s+This is message text/);
    },
  ],
  "budget-allocator": [
    "get-budget-data",
    async (frame) => {
      await soon(() => frame.locator("#status-bar").innerText()).toMatch(/\$100,000/);
      expect(await frame.getByRole("slider").count()).toBe(5);
    },
  ],
  "system-monitor": [
    "get-system-info",
    async (frame, user, prefix) => {
      await soon(() => frame.locator("#memory-percent").innerText()).toMatch(/^\d+%/);
      expect(await callsOf(user, `${prefix}poll-system-stats`)).toBeGreaterThan(0);
      expect(await user.entry(`${prefix}poll-system-stats`).innerText()).toMatch(/only for apps/);
    },
  ],
};

async function tryApp(user, app, prefix = "", old?) {
  const [tool, use] = APPS[app];
  await user.use(prefix + tool);
  const frame = await viewFrame(user.page, old);
  await use(frame, user, prefix);
  expect(await user.text(`${VIEW} .notice.bad`)).toBe("");
  return frame;
}

function configOf(file, commandFor) {
  const servers = Object.entries(NAMES).map(([app, name]) => [name, commandFor(app)]);
  writeFileSync(path(file), JSON.stringify({ mcpServers: Object.fromEntries(servers) }));
  return ["--config", path(file)];
}

test.each([
  ["directly", commandOf],
  ["through a gateway each", (app) => tenon.command("gateway", ...wordsOf(commandOf(app)))],
])("the three apps work %s", async (_, commandFor) => {
  const user = await inspect(configOf("each.json", commandFor));
  let frame;
  for (const [app, name] of Object.entries(NAMES)) {
    if (frame) await user.choose(user.page.getByLabel("Server to inspect"), name);
    frame = await tryApp(user, app, "", frame);
    expect(await user.text(".server-panel .tabs")).toMatch(/History 1\b/);
  }
});

test("the three apps work through one gateway, and each tool is listed once", async () => {
  const user = await inspect(wordsOf(tenon.command("gateway", ...configOf("all.json", commandOf))));
  let frame;
  for (const [app, name] of Object.entries(NAMES))
    frame = await tryApp(user, app, `${name}__`, frame);
  const listed = await user.text(".item > summary");
  expect(listed.match(/^\w+__[\w-]+|^(get|poll)-[\w-]+/gm).sort()).toEqual([
    "basic__get-time",
    "budget__get-budget-data",
    "monitor__get-system-info",
    "monitor__poll-system-stats",
  ]);
  const sent = (await user.recorded()).map(({ text }) => text).join("\n");
  expect(sent, "the gateway repeats tools").toContain('"standsFor"');
});
