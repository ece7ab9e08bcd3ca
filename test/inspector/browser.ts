import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

/** A shorter limit makes a failing test end sooner while it is being written. */
const TIMEOUT_MS = Number(process.env.PAGE_TIMEOUT_MS ?? 60_000);
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Waits for a value to come true. */
export const soon = (read, message?) =>
  expect.poll(read, { timeout: TIMEOUT_MS, interval: 25, message });

/**
 * Returns a function that opens a page. A page error or a foreign request fails the test. With
 * `showsViews`, the page may have frames, and what a view tries in its own is left to the test.
 */
export function browser({ showsViews = false } = {}) {
  let chrome;
  beforeAll(async () => {
    const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
    chrome = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  });
  afterAll(() => chrome?.close());
  return async (url, viewport = { width: 1280, height: 800 }) => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await chrome.newPage({ viewport, permissions });
    const faults = [];
    const home = url.startsWith("file:") ? url.replace(/#.*/, "") : `${new URL(url).origin}/`;
    page.setDefaultTimeout(TIMEOUT_MS);
    const isOurs = (source = "") => !showsViews || source.includes(home);
    page.on("pageerror", (error) => isOurs(error.stack) && faults.push(error.message));
    page.on("console", (message) => {
      const isViolation = /Content Security Policy/.test(message.text());
      if (isViolation && isOurs(message.location().url)) faults.push(message.text());
    });
    page.on("request", (request) => {
      const isInFrame = showsViews && request.frame() !== page.mainFrame();
      if (!isInFrame && !request.url().startsWith(home)) faults.push(request.url());
    });
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Whether the page is wider than its window. */
export const overflows = (page) =>
  page.evaluate("document.documentElement.scrollWidth > innerWidth");

/** Whether the middle of an element is in the window, and nothing covers or clips it. */
export const isInView = (locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getClientRects()[0] ?? {};
    return width > 0 && element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/** Whether an element has the focus. */
export const hasFocus = (locator) =>
  locator.evaluate((element) => element === document.activeElement);

async function seriousViolations(options) {
  // What a frame holds is a server's view, and no part of the page.
  const settings = { resultTypes: ["violations"], preload: false, iframes: false };
  const { violations } = await axe.run({ ...options, ...settings });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`));
}

/**
 * Checks that the page fits its window, and that axe-core finds nothing serious in either theme. A
 * theme changes only colours, so the second is judged by the rules about colour.
 */
export async function audit(page) {
  expect.soft(await overflows(page), "the page is wider than its window").toBe(false);
  // The page's policy blocks script tags, but not what is evaluated.
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(`${AXE};0`);
  for (const [colorScheme, options] of [
    ["dark", {}],
    ["light", { runOnly: ["color-contrast", "link-in-text-block"] }],
  ]) {
    await page.emulateMedia({ colorScheme });
    expect.soft(await page.evaluate(seriousViolations, options), colorScheme).toEqual([]);
  }
}

/** Returns what a user would notice of a control if the page changed under them. */
export const stateOf = (locator) =>
  locator.evaluate((element) => ({
    hasFocus: element === document.activeElement,
    top: element.getBoundingClientRect().top,
    value: element.value,
    caret: element.selectionStart,
  }));
