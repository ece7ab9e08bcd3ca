// Tests what a client does when a request that restores what it follows fails for a while.
import assert from "node:assert";
import { Client, fetchHandler, httpTransport, memoryTransport } from "mcp-tenon";
import { expect, onTestFinished, test, vi } from "vitest";
import { ERAS, mailbox, newServer } from "../core/support.js";

/** Connects through a proxy that answers with `statusFor(message)`, if that gives a status. */
async function connectThrough(server, statusFor, options, httpOptions) {
  const handler = fetchHandler(server, httpOptions);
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

/** Follows these resources and loses the session. From then on, `statusFor` sees each subscribe. */
async function loseSession(uris, statusFor, options) {
  const server = newServer();
  server.resource("n://{name}", {}, () => "");
  let pings = 0;
  const proxy = ({ method, params }) => {
    if (method === "ping") return pings++ === 0 && 404;
    return pings > 0 && method === "resources/subscribe" && statusFor(params.uri);
  };
  const connected = await connectThrough(server, proxy, { revisions: [ERAS[0]], ...options });
  const heard = mailbox();
  for (const uri of uris) await connected.client.subscribe(uri, (changed) => heard.put(changed));
  await connected.client.ping();
  // The gap between the two sessions counts as a change.
  for (const uri of uris) expect(await heard.next()).toBe(uri);
  return { ...connected, server, heard };
}

const inTurn =
  (...statuses) =>
  () =>
    statuses.shift();

test("a subscription is restored once the server can take it again", async () => {
  const { server, warnings, heard } = await loseSession(["n://a"], inTurn(503, 429, 408));
  // The time until the subscription is restored counts as a change too.
  expect(await heard.next()).toBe("n://a");
  server.resourceUpdated("n://a");
  expect(await heard.next()).toBe("n://a");
  expect(warnings.unread).toEqual([expect.stringMatching(/asked for again.*503/)]);
});

test("a request that timed out is made again", async () => {
  const server = newServer();
  const inner = memoryTransport(server);
  const asked = mailbox();
  let isLost = false;
  const send = (message) => {
    if (message.method !== "logging/setLevel") return inner.send(message);
    if (isLost) asked.put(message.params);
    isLost = true;
  };
  const options = { revisions: [ERAS[0]], logLevel: "debug", limits: { requestMs: 200 } };
  const client = await Client.connect({ ...inner, send }, { ...options, onWarning() {} });
  onTestFinished(() => client.close());
  expect(await asked.next()).toEqual({ level: "debug" });
});

test("a busy server is not asked for all subscriptions at once, and one warning is given", async () => {
  const uris = Array.from({ length: 100 }, (_, at) => `n://${at}`);
  const asked = [];
  let status = 429;
  const { warnings, heard } = await loseSession(uris, (uri) => asked.push(uri) && status);
  expect(asked).not.toContain(uris.at(-1));
  status = undefined;
  const restored = await Promise.all(uris.map(() => heard.next()));
  expect(restored.sort()).toEqual(uris.sort());
  expect(warnings.unread).toHaveLength(1);
});

test("subscriptions that always fail do not hold up the others", async () => {
  const uris = Array.from({ length: 8 }, (_, at) => `n://${at}`);
  const { heard } = await loseSession(uris, (uri) => uri !== "n://7" && 500);
  expect(await heard.next()).toBe("n://7");
});

test("a subscription that is refused for good is given up, and can be made anew", async () => {
  const { server, client, warnings, heard } = await loseSession(["n://a"], inTurn(503, 403, 403));
  await warnings.next();
  expect(await warnings.next()).toMatch(/will not come.*403/);
  await expect(client.subscribe("n://a", () => {})).rejects.toMatchObject({ status: 403 });
  await client.subscribe("n://a", () => {});
  server.resourceUpdated("n://a");
  expect(await heard.next()).toBe("n://a");
});

test("a stateless subscription that has ended for good can be made anew", async () => {
  const server = newServer();
  server.resource("n://a", {}, () => "");
  // The server ends the first stream, as its credential has expired.
  let expiresAt = 1;
  const auth = { authenticate: () => ({ principal: { id: "ann", scopes: [], expiresAt } }) };
  const statuses = inTurn(undefined, 403);
  const statusFor = ({ method }) => method === "subscriptions/listen" && statuses();
  const { client, warnings } = await connectThrough(server, statusFor, {}, { auth });
  const heard = mailbox();
  await client.subscribe("n://a", (uri) => heard.put(uri));
  expect(await warnings.next()).toMatch(/ended for good.*403/);
  expiresAt = undefined;
  await client.subscribe("n://a", () => {});
  server.resourceUpdated("n://a");
  expect(await heard.next()).toBe("n://a");
});

test("an onWarning that throws is printed, and stops nothing", async () => {
  const printed = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const onWarning = () => assert.fail("The log is full.");
  const { heard } = await loseSession(["n://a"], inTurn(503), { onWarning });
  expect(await heard.next()).toBe("n://a");
  expect(printed.mock.calls).toEqual([[expect.stringMatching(/delayed.*The log is full/)]]);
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
