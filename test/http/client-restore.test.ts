// Tests what a client does when a request that restores what it follows fails for a while.
import { Client, fetchHandler, httpTransport } from "mcp-tenon";
import { expect, onTestFinished, test } from "vitest";
import { ERAS, mailbox, newServer } from "../core/support.js";

/** Connects through a proxy that answers with `statusFor(message)`, if that gives a status. */
async function connectThrough(server, statusFor, options) {
  const handler = fetchHandler(server);
  const fetch = async (url, init) => {
    const status = init.body && statusFor(JSON.parse(init.body));
    return status ? new Response(null, { status }) : handler(new Request(url, init));
  };
  const warnings = mailbox();
  const client = await Client.connect(httpTransport({ url: "http://localhost/mcp", fetch }), {
    onWarning: (warning) => warnings.put(warning),
    ...options,
  });
  onTestFinished(() => client.close().then(handler.close));
  return { client, warnings };
}

/** Follows two resources and loses the session. Restoring the first then gets these statuses. */
async function loseSession(statuses) {
  const server = newServer();
  server.resource("n://{name}", {}, () => "");
  let refusals = [];
  let pings = 0;
  const restored = mailbox();
  const statusFor = ({ method, params }) => {
    if (method === "ping" && pings++ === 0) return 404;
    if (method !== "resources/subscribe" || params.uri !== "n://first") return undefined;
    if (pings > 0 && refusals.length === 0) restored.put(params.uri);
    return refusals.shift();
  };
  const { client, warnings } = await connectThrough(server, statusFor, { revisions: [ERAS[0]] });
  const heard = mailbox();
  await client.subscribe("n://first", (uri) => heard.put(uri));
  await client.subscribe("n://second", () => {});
  refusals = statuses;
  await client.ping();
  // The gap between the two sessions counts as a change.
  expect(await heard.next()).toBe("n://first");
  return { server, warnings, heard, restored };
}

test("a subscription is restored once the server can take it again", async () => {
  const { server, warnings, heard } = await loseSession([503, 429]);
  expect(await warnings.next()).toMatch(/asked for again.*503/);
  // So does the time until the subscription is restored.
  expect(await heard.next()).toBe("n://first");
  server.resourceUpdated("n://first");
  expect(await heard.next()).toBe("n://first");
  expect(warnings.unread).toEqual([]);
});

test("a subscription that is refused for good is given up, with a warning", async () => {
  const { warnings, restored } = await loseSession([503, 403]);
  await warnings.next();
  expect(await warnings.next()).toMatch(/will not come.*403/);
  expect(restored.unread).toEqual([]);
});

test("a stateless client listens for list changes once the server can take it", async () => {
  const server = newServer();
  server.tool("first", {}, () => "");
  const refusals = [503, 503];
  const changed = mailbox();
  await connectThrough(
    server,
    ({ method }) => method === "subscriptions/listen" && refusals.shift(),
    { onListChanged: (list) => changed.put(list) },
  );
  expect(await changed.next()).toBe("tools");
  server.tool("second", {}, () => "");
  expect(await changed.next()).toBe("tools");
});
