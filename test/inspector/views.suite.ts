// The inspector as a host of MCP Apps: what a view of our own gets, and what the user sees of it.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { hasFocus, isInView, soon } from "./browser.js";
import { inspectors, OUTCOME } from "./live-user.js";
import { scratch } from "./support.js";
import { scenario } from "./user.js";
import { PROBE, probeView, VIEW, witness } from "./view-user.js";

const { tenon, inspect } = inspectors({ showsViews: true });
const path = scratch();
const textOf = ({ result }) => result.content[0].text;

/** Returns a word for each recorded message of the views, such as `1 host ui/resource-teardown`. */
async function viewTraffic(user) {
  const entries = (await user.recorded()).filter(({ kind }) => kind === "view");
  return entries.map(({ view, sender, text, closed }) => {
    const { id, method = `answers ${id}`, params } = closed ? {} : JSON.parse(text);
    const what = closed ? `closed: ${text}` : [method, params?.reason].filter(Boolean).join(": ");
    return `${view} ${sender} ${what}`;
  });
}

scenario("a view is shown, fills the screen, and opens a link only after a yes", async (mode) => {
  const site = await witness();
  const user = await inspect(["--", ...PROBE], mode);
  const { page } = user;
  await user.use("show", { word: "beans" });
  const view = await probeView(page);
  expect(await view.gets("tool-result")).toEqual({
    content: [{ type: "text", text: 'got {"word":"beans"}' }],
  });
  await user.shows(OUTCOME, /may reach no origin.*got \{"word":"beans"\}/s);
  await view.rpc("ui/message", { role: "user", content: { type: "text", text: "<b>Hello</b>" } });
  await user.shows(VIEW, /as the user\s+<b>Hello<\/b>/);

  const url = `${site.origin}/page?${"long=1&".repeat(20)}end`;
  const declined = view.rpc("ui/open-link", { url });
  await user.shows(".question", url);
  await user.audit();
  await user.press("Decline");
  expect((await declined).error).toEqual({ code: -32000, message: "Link opening denied by user" });

  await user.press("Full screen");
  const { width, height } = await page.locator("iframe").evaluate((frame) => ({
    width: frame.clientWidth,
    height: frame.clientHeight,
  }));
  expect(width).toBeGreaterThan(mode.viewport.width - 40);
  await soon(() => view.notified("host-context-changed")).toContainEqual({
    displayMode: "fullscreen",
    containerDimensions: { width, height },
  });
  const allowed = view.rpc("ui/open-link", { url });
  await soon(() => user.button("Open the link").getAttribute("aria-disabled")).toBe("false");
  expect(await isInView(user.button("Open the link"))).toBe(true);
  await user.audit();
  expect([site.paths(), page.context().pages().length]).toEqual([[], 1]);
  const opened = page.context().waitForEvent("page");
  await user.press("Open the link");
  const tab = await opened;
  await tab.getByText("Seen.").waitFor();
  expect([tab.url(), await tab.evaluate("[opener, document.referrer]")]).toEqual([url, [null, ""]]);
  expect((await allowed).result).toEqual({});
  await tab.close();

  await user.press("Leave full screen");
  const again = await view.rpc("ui/request-display-mode", { mode: "fullscreen" });
  expect(again.result).toEqual({ mode: "inline" });
  await user.press("Close the view");
  await soon(() => view.frame.isDetached()).toBe(true);
  expect(await hasFocus(user.button("Open the view again"))).toBe(true);
  await user.press("Open the view again");
  expect(await (await probeView(page, view)).gets("tool-input")).toEqual({
    arguments: { word: "beans" },
  });
});

test("a view is served as the spec says, and its messages are drawn and saved", async () => {
  const user = await inspect(["--env", "PROBE_TOKEN=s3cret-of-the-server", "--", ...PROBE]);
  const { page } = user;
  await user.use("show");
  const tags = await user.text(".item > summary");
  expect(tags).toMatch(/show has a view.*refresh only for apps.*erase only for the model/s);
  const view = await probeView(page);
  await view.gets("tool-result");
  const [{ result }, ...notifications] = await view.got();
  expect(notifications.map(({ method }) => method)).toEqual([
    "ui/notifications/tool-input",
    "ui/notifications/tool-result",
  ]);
  expect(result).toMatchObject({
    protocolVersion: "2026-01-26",
    hostCapabilities: { openLinks: {}, serverTools: {}, serverResources: {}, logging: {} },
    hostContext: {
      toolInfo: { tool: { name: "show" } },
      theme: "light",
      locale: await page.evaluate("navigator.language"),
      displayMode: "inline",
      containerDimensions: { width: await view.frame.evaluate("innerWidth"), maxHeight: 1200 },
    },
  });
  await page.emulateMedia({ colorScheme: "dark" });
  await soon(() => view.notified("host-context-changed")).toEqual([{ theme: "dark" }]);
  await user.press("Switch between light and dark");
  await soon(() => view.notified("host-context-changed")).toContainEqual({ theme: "light" });
  for (const [height, given] of [
    [333, 333],
    [1e9, 1200],
  ]) {
    await view.notify("ui/notifications/size-changed", { width: 10, height });
    await soon(() => page.locator("iframe").evaluate((one) => one.clientHeight)).toBe(given);
  }
  await view.frame.getByText("To the end").click();
  expect(await view.frame.evaluate("location.hash")).toBe("#end");

  expect((await view.rpc("ping")).result).toEqual({});
  const read = await view.rpc("resources/read", { uri: "note://today" });
  expect(read.result.contents).toEqual([{ uri: "note://today", text: "Water the beans." }]);
  const modeAfter = async (mode) => (await view.rpc("ui/request-display-mode", { mode })).result;
  for (const [asked, mode] of [
    ["pip", "inline"],
    ["fullscreen", "fullscreen"],
    ["inline", "inline"],
  ])
    expect(await modeAfter(asked)).toEqual({ mode });
  await view.rpc("ui/update-model-context", { structuredContent: { first: 1 } });
  await view.rpc("ui/update-model-context", { structuredContent: { password: "hunter2" } });
  await view.notify("notifications/message", { level: "info", data: "s3cret-of-the-server" });
  await user.unfold("The view's log (1 line)");
  await user.shows(VIEW, /model to know this\s+\{\s+"password".*info: s3cret/s);

  const asked = view.rpc("tools/call", { name: "ask" });
  await user.fill({ colour: "green" }, user.question);
  await user.press("Accept");
  expect(textOf(await asked)).toContain('"colour":"green"');
  await user.press("Full screen");
  expect(await isInView(page.locator(".chip.questions"))).toBe(false);
  await user.press("Leave full screen");
  for (const [method, params, code] of [
    ["ui/unknown", {}, -32601],
    ["tools/list", {}, -32601],
    ["tools/call", { name: 7 }, -32602],
    ["ui/message", { role: "system", content: [] }, -32602],
    ["ping", [], -32602],
    ["resources/read", { uri: "note://never" }, -32002],
    [7, {}, -32600],
  ])
    expect((await view.rpc(method, params)).error.code, method).toBe(code);
  await user.shows(VIEW, /sent an error: The host has no method.*Resource not found/s);
  await view.frame.evaluate("post('junk')");
  await soon(async () => (await view.got()).at(-1)).toMatchObject({
    id: null,
    error: { code: -32600 },
  });

  await user.type(page.getByLabel("Search the messages"), "ui/initialize");
  await user.shows(".row", /ui\/initialize.*probe 1.*view.*result.*tenon-inspect/s);
  await soon(async () => (await viewTraffic(user)).at(-1)).toBe("1 host answers null");
  const download = page.waitForEvent("download");
  await user.activate(page.getByRole("link", { name: "Save" }));
  const file = await (await download).path();
  expect(readFileSync(file, "utf8")).toMatch(/ui\/update-model-context.*\[redacted\]/);
  expect(readFileSync(file, "utf8")).not.toMatch(/hunter2|s3cret/);
  expect(readFileSync(file, "utf8")).toMatch(/"initialize.*modelcontextprotocol\/ui.*mcp-app/);
  await tenon.run(["explain", file, "--html", path("saved.html")]);
  const saved = await page.context().browser().newPage();
  await saved.goto(pathToFileURL(path("saved.html")).href);
  await saved.getByLabel("Search the messages").fill("tool-input");
  await saved.locator(".row").click();
  expect(await saved.locator(".detail").innerText()).toMatch(/client → view.*the arguments/s);
  expect(await saved.getByText("Read the spec").getAttribute("href")).toMatch(/apps\.mdx#/);
  await saved.close();
});

test("a view learns how its call ended, and is torn down before it is removed", async () => {
  writeFileSync(path("source.js"), "1");
  const user = await inspect(["--watch-path", path("source.js"), "--", ...PROBE]);
  const { page } = user;
  await user.use("slow");
  let view = await probeView(page);
  await view.gets("tool-input");
  expect(await view.notified("tool-cancelled")).toEqual([]);
  await user.press("Cancel");
  expect(await view.gets("tool-cancelled")).toEqual({ reason: "The call was cancelled." });
  // This view never answers its teardown, and the next is opened all the same.
  await view.frame.evaluate("onTeardown = () => new Promise(() => {}); 0");

  await user.use("crash");
  view = await probeView(page, view);
  expect(await view.gets("tool-cancelled")).toEqual({
    reason: "The call failed without a result.",
  });
  await user.use("fail");
  view = await probeView(page, view);
  expect(await view.gets("tool-result")).toMatchObject({ isError: true });
  await view.frame.evaluate("onTeardown = () => rpc('tools/call', { name: 'refresh' }); 0");
  await user.submit();
  view = await probeView(page, view);
  await view.gets("tool-result");
  writeFileSync(path("source.js"), "2");
  await soon(() => view.frame.isDetached()).toBe(true);
  await user.shows(OUTCOME, /A view needs its connection/);
  await user.shows(".status", /^connected/);

  await user.tab("History");
  await user.open("fail");
  await user.press("Run again");
  await (await probeView(page, view)).gets("tool-result");
  await user.press("Reconnect");
  const ends = async () =>
    (await viewTraffic(user)).filter((one) => /teardown|closed|call$/.test(one));
  const teardown = (number, reason, ...between) => [
    `${number} host ui/resource-teardown: ${reason}`,
    ...between.map((one) => `${number} view ${one}`),
    `${number} host closed: ${reason}`,
  ];
  await soon(ends).toEqual([
    ...teardown(1, "The user has turned to something else."),
    ...teardown(2, "The user has turned to something else.", "answers teardown"),
    ...teardown(3, "The tool was called again.", "tools/call", "answers teardown"),
    ...teardown(4, "The connection to the server has ended.", "answers teardown"),
    ...teardown(5, "The user is connecting again.", "answers teardown"),
  ]);
});

test("choosing the shown server again, while its view is torn down, keeps that server", async () => {
  const entry = (name) => ({ command: PROBE[0], args: [PROBE[1], name] });
  const mcpServers = { north: entry("north"), south: entry("south") };
  writeFileSync(path("both.json"), JSON.stringify({ mcpServers }));
  const user = await inspect(["--config", path("both.json")]);
  await user.use("show");
  const view = await probeView(user.page);
  await view.gets("tool-result");
  await view.frame.evaluate("onTeardown = () => new Promise(() => {}); 0");
  await user.page.getByLabel("Server to inspect").evaluate((menu) => {
    for (const value of ["1", "0"])
      Object.assign(menu, { value }).dispatchEvent(new Event("change", { bubbles: true }));
  });
  await (await probeView(user.page, view)).gets("tool-result");
  await user.shows(".item > summary", /of_north/);
});

test("a restart cancels a view's open call, and blames nobody for it", async () => {
  writeFileSync(path("watched.js"), "1");
  const user = await inspect(["--watch-path", path("watched.js"), "--", ...PROBE]);
  await user.use("show");
  const view = await probeView(user.page);
  await view.gets("tool-result");
  await view.frame.evaluate("void rpc('tools/call', { name: 'slow' })");
  const sent = async () =>
    (await user.recorded()).flatMap(({ from, text }) => (from === "client" && text) || []).join();
  await soon(sent).toContain('"name":"slow"');
  writeFileSync(path("watched.js"), "2");
  await soon(sent).toContain("notifications/cancelled");
});

test("a view that cannot be shown, or does not start, says why", async () => {
  const user = await inspect(["--", ...PROBE]);
  await user.use("dangling");
  await user.shows(VIEW, /links to "ui:\/\/probe\/nowhere", which cannot be read: .*not found/);
  await user.use("mistyped");
  await user.shows(OUTCOME, /has the media type "text\/html"\. A view must have.*got \{\}/s);
  expect(user.page.frames()).toHaveLength(1);

  await user.use("silent");
  const view = await probeView(user.page);
  await view.frame.evaluate("void setTimeout(() => { throw new Error('Oops'); }); post('junk')");
  await user.shows(VIEW, /has not sent ui\/initialize.*Its script failed: .*Oops/s);
  await view.frame.evaluate("initialize({ availableDisplayModes: ['inline'] })");
  await user.shows(VIEW, /has not sent ui\/notifications\/initialized/);
  await user.press("Switch between light and dark");
  expect((await view.rpc("tools/call", { name: "refresh" })).error.code).toBe(-32600);
  expect((await view.got()).map(({ id }) => id)).toEqual([1, 2]);

  await view.notify("ui/notifications/initialized");
  await view.gets("tool-result");
  expect(await view.gets("host-context-changed")).toEqual({ theme: "dark" });
  const answer = await view.rpc("ui/request-display-mode", { mode: "fullscreen" });
  expect(answer.result).toEqual({ mode: "inline" });
  expect(await user.text(VIEW)).not.toMatch(/has not sent|Full screen/);
});
