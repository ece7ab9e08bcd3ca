// What the tests of views share: the way into a view's frame, and servers for it to reach.
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { soon } from "./browser.js";

export const VIEW = ".view";
export const PROBE = [process.execPath, resolve("test/inspector/servers/probe-server.js")];

/** Waits for a view other than `old`, and returns the inner frame, in which its HTML runs. */
export async function viewFrame(page, old?) {
  const find = () => page.frames().find((one) => one !== old && one.url().endsWith("/view"));
  await soon(() => Boolean(find()), "a view has loaded").toBe(true);
  return find();
}

/** Returns the view of the probe server, once its script has run. */
export async function probeView(page, old?) {
  const frame = await viewFrame(page, old?.frame);
  await soon(() => frame.evaluate("Boolean(window.initialize)").catch(() => false)).toBe(true);
  const got = () => frame.evaluate("got");
  const notified = async (name) =>
    (await got())
      .filter(({ method }) => method === `ui/notifications/${name}`)
      .map(({ params }) => params);
  return {
    frame,
    got,
    notified,
    /** Sends a request from the view, and returns the response. */
    rpc: (method, params?) => frame.evaluate((both) => window.rpc(...both), [method, params]),
    notify: (method, params?) => frame.evaluate((both) => window.notify(...both), [method, params]),
    /** Waits for a notification, and returns the parameters of the latest. */
    async gets(name) {
      await soon(() => notified(name), name).not.toEqual([]);
      return (await notified(name)).at(-1);
    },
  };
}

/** Starts a server that notes each request that reaches it. */
export async function witness() {
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, headers });
    const allowed = { "access-control-allow-origin": "*", "content-type": "text/html" };
    response.writeHead(200, allowed).end("<title>Witness</title>Seen.");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const paths = () => requests.map(({ url }) => url).filter((url) => url !== "/favicon.ico");
  return { origin: `http://127.0.0.1:${server.address().port}`, requests, paths };
}
