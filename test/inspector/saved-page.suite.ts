import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { formatTranscript } from "mcp-tenon/conformance";
import { expect, test } from "vitest";
import { browser, overflows, soon } from "./browser.js";
import { builtCli, hostileTranscript, manyCalls, read, scratch } from "./support.js";

const tenon = builtCli();
const open = browser();
const path = scratch();
const TOOLS = read("spec-fixtures/2025-11-25/tools.jsonl");

async function explained(transcript, { hash = "", viewport = undefined } = {}) {
  writeFileSync(path("in.jsonl"), formatTranscript(transcript));
  expect((await tenon.run(["explain", path("in.jsonl"), "--html", path("out.html")])).code).toBe(0);
  const page = await open(pathToFileURL(path("out.html")).href + hash, viewport);
  return { page, detail: () => page.locator(".detail").innerText(), rows: page.locator(".row") };
}

test("an arrow opens its message, its explanation and its link to the spec", async () => {
  const { page, detail, rows } = await explained(TOOLS);
  await rows.filter({ hasText: "tools/call" }).first().click();
  expect(await detail()).toMatch(/The client runs a tool.*"name": "read_sensor"/s);
  expect(await page.getByRole("link", { name: "Read the spec" }).getAttribute("href")).toBe(
    "https://modelcontextprotocol.io/specification/2025-11-25/server/tools",
  );
});

test("the keyboard alone moves, pairs, finds problems and searches", async () => {
  const { page, detail, rows } = await explained(TOOLS);
  for (const [key, shown] of [
    ["ArrowDown", /^Step 1/],
    ["ArrowDown", /initialize/],
    ["p", /^Step 3.*What was negotiated/is],
    ["n", /tool error/],
    ["Escape", /How to read this/],
  ]) {
    await page.keyboard.press(key);
    expect(await detail()).toMatch(shown);
  }
  await page.keyboard.type("/west");
  expect(await rows.count()).toBe(2);
  await page.keyboard.press("Enter");
  expect(await detail()).toContain('"bed": "west"');
});

test("a filter keeps one topic", async () => {
  const { page, rows } = await explained(TOOLS);
  await page.getByRole("button", { name: /^lifecycle/ }).click();
  expect(await rows.locator(".label b").allInnerTexts()).toEqual([
    "initialize",
    "result",
    "notifications/initialized",
  ]);
});

test("the theme follows the system, until it is switched", async () => {
  const { page } = await explained(TOOLS);
  const paper = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  await soon(paper).not.toBe(light);
  await page.getByRole("button", { name: /light and dark/ }).click();
  expect(await paper()).toBe(light);
});

test("hostile text stays text in every step, and fits a phone", async () => {
  const { page, detail, rows } = await explained(hostileTranscript(), {
    viewport: { width: 375, height: 740 },
  });
  const steps = Number(await rows.first().getAttribute("aria-setsize"));
  let seen = "";
  for (let step = 0; step < steps; step++) {
    await page.keyboard.press("ArrowDown");
    seen += await detail();
    expect(await page.locator("img, #hostile").count()).toBe(0);
    expect(await overflows(page)).toBe(false);
  }
  expect(seen).toContain("<b id=hostile>");
  expect(seen).not.toContain("\u202e");
  expect(await page.title()).toBe("in.jsonl · Tenon");
});

test("of 10,000 messages only those in view are drawn, and any can be reached", async () => {
  const { page, detail, rows } = await explained(manyCalls(10_000), { hash: "#step-5005" });
  expect(await detail()).toContain("word-2501");
  await page.keyboard.press("End");
  expect(await rows.last().innerText()).toContain("word-5000");
  expect(await rows.count()).toBeLessThan(40);
  await page.getByLabel("Search the messages").fill("word-4321");
  expect(await rows.count()).toBe(2);
});
