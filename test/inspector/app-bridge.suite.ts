// The example's view under the official package's host side, which validates each of its messages.
import { createServer } from "node:http";
import { once } from "node:events";
import { build } from "esbuild";
import { APPS_CAPABILITIES, viewUriOf } from "mcp-tenon/apps";
import { connect } from "mcp-tenon/node";
import { expect, onTestFinished, test } from "vitest";
import { deferred } from "../core/support.js";
import { browser, soon } from "./browser.js";

const HOST = `
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.showView = async (html, result) => {
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts" });
  document.body.append(frame);
  const info = { name: "official", version: "1" };
  const bridge = new AppBridge(null, info, { serverTools: {} }, { hostContext: { theme: "dark" } });
  Object.assign(window, { bridge, errors: [] });
  bridge.onerror = (error) => errors.push(error.message);
  bridge.oncalltool = (params) => callTool(params);
  bridge.onsizechange = ({ height }) => (frame.style.height = height + "px");
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await initialized;
  await bridge.sendToolInput({ arguments: {} });
  await bridge.sendToolResult(result);
};`;

const open = browser({ showsViews: true });

async function hostPage() {
  const stdin = { contents: HOST, resolveDir: process.cwd() };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, platform: "browser" });
  const server = createServer(({ url }, response) => {
    const isScript = url === "/host.js";
    response.setHeader("content-type", `text/${isScript ? "javascript" : "html"}; charset=utf-8`);
    response.end(
      isScript ? outputFiles[0].text : '<!doctype html><body><script src="host.js"></script>',
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return open(`http://127.0.0.1:${server.address().port}/`);
}

test("the health monitor's chart works under AppBridge", async () => {
  const args = ["--import", "tsx", "examples/health-monitor.ts"];
  const client = await connect(
    { command: process.execPath, args },
    { capabilities: APPS_CAPABILITIES },
  );
  onTestFinished(() => client.close());
  const tool = (await client.listTools()).find(({ name }) => name === "show_health");
  const [{ text: html }] = (await client.readResource(viewUriOf(tool))).contents;
  const result = await client.callTool(tool.name);

  const page = await hostPage();
  const calls = [];
  const { promise: mayAnswer, resolve: answer } = deferred();
  await page.exposeFunction("callTool", async ({ name, arguments: given }) => {
    calls.push(name);
    await mayAnswer;
    return client.callTool(name, given);
  });
  await page.evaluate((given) => showView(...given), [html, result]);
  const view = page.frameLocator("iframe");
  const points = async () => (await view.locator("#cpu-line").getAttribute("points")).split(" ");
  const scheme = () => view.locator("html").evaluate(({ style }) => style.colorScheme);

  const { disk, cpu } = result.structuredContent;
  await soon(() => view.locator("#disk").textContent()).toBe(`${disk.usedPercent}%`);
  expect(await points()).toEqual([`0,${100 - cpu.busyPercent}`]);
  answer();
  await soon(async () => (await points()).length).toBeGreaterThan(2);
  expect(new Set(calls)).toEqual(new Set(["sample_health"]));

  const height = await view
    .locator("body")
    .evaluate((body) => Math.ceil(body.getBoundingClientRect().height));
  await soon(() => page.locator("iframe").evaluate(({ style }) => style.height)).toBe(
    `${height}px`,
  );
  expect(await scheme()).toBe("dark");
  await page.evaluate(() => bridge.setHostContext({ theme: "light" }));
  await soon(scheme).toBe("light");

  expect(await page.evaluate(() => bridge.teardownResource({}))).toEqual({});
  expect(await view.getByRole("button").textContent()).toBe("Resume");
  expect(await page.evaluate("errors")).toEqual([]);
});
