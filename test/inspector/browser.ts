import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const TIMEOUT_MS = 60_000;

/** Waits for a value to come true. */
export const soon = (read) => expect.poll(read, { timeout: TIMEOUT_MS });

/** Returns a function that opens a page. A page error or a foreign request fails the test. */
export function browser() {
  let chrome;
  beforeAll(async () => {
    chrome = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  });
  afterAll(() => chrome?.close());
  return async (url, viewport = { width: 1440, height: 860 }) => {
    const page = await chrome.newPage({ viewport });
    const faults = [];
    const home = url.startsWith("file:") ? url.replace(/#.*/, "") : `${new URL(url).origin}/`;
    page.setDefaultTimeout(TIMEOUT_MS);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()),
    );
    page.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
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
