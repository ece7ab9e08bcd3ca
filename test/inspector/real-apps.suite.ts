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

test.each(Object.keys(APPS))("%s works directly", async (app) => {
  const user = await inspect(wordsOf(commandOf(app)));
  await tryApp(user, app);
  expect(await user.text(".server-panel .tabs")).toMatch(/History 1\b/);
});

test.each(Object.keys(APPS))("%s works through a gateway for its command", async (app) => {
  await tryApp(await inspect(wordsOf(tenon.command("gateway", ...wordsOf(commandOf(app))))), app);
});

test("all three work through one gateway, which lists each tool once", async () => {
  const names = {
    "basic-vanillajs": "basic",
    "budget-allocator": "budget",
    "system-monitor": "monitor",
  };
  const servers = Object.entries(names).map(([app, name]) => [name, commandOf(app)]);
  writeFileSync(path("apps.json"), JSON.stringify({ mcpServers: Object.fromEntries(servers) }));
  const user = await inspect(wordsOf(tenon.command("gateway", "--config", path("apps.json"))));
  let frame;
  for (const [app, name] of Object.entries(names))
    frame = await tryApp(user, app, `${name}__`, frame);
  expect((await user.text(".item > summary b")).split("\n").sort()).toEqual([
    "basic__get-time",
    "budget__get-budget-data",
    "monitor__get-system-info",
    "monitor__poll-system-stats",
  ]);
});
