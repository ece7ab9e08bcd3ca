// One tenant learns nothing of another. Bob asks all that a client can ask, of two trackers. In one
// of them another tenant is at work, and the other has never had it. He must not be able to tell
// them apart, by any answer, status or notification.
import { readdirSync } from "node:fs";
import { Client, memoryTransport } from "mcp-tenon";
import { describe, expect, onTestFinished, test } from "vitest";
import { tracker, trackerApp } from "../../examples/tracker.js";
import { TASKS_EXTENSION } from "../../src/extensions/tasks/protocol.js";
import { METHODS } from "../../src/protocol/methods.js";
import { mailbox, REVISIONS, STATELESS, textOf } from "../core/support.js";
import { scratch } from "../host/support.js";
import { clientOf, listeningApp } from "../http/frameworks.js";
import { namesOf } from "./support.js";

const ANN = { id: "ann", tenant: "acme", scopes: ["billing"], paid: true, key: "ann-key" };
const AMY = { id: "amy", tenant: "acme", scopes: [], paid: true, key: "amy-key" };
const BOB = { id: "bob", tenant: "globex", scopes: ["billing"], key: "bob-key" };
const IBAN = "DE00123456780000000000";
const ACME_TICKET = "tracker://acme/tickets/1";
const NO_SUCH_ID = "00000000-0000-4000-8000-000000000000";

async function start(users) {
  const url = `${await listeningApp(trackerApp(scratch(), users))}/mcp`;
  return async function join({ key }, revision) {
    const [received, responses] = [mailbox(), []];
    const target = {
      url,
      headers: { "x-api-key": key, "user-agent": "a test" },
      async fetch(input, init) {
        const response = await fetch(input, init);
        responses.push({ method: init.method, response });
        return response;
      },
    };
    const onTraffic = (from, text) => from === "server" && received.put(JSON.parse(text));
    const elicit = () => ({ action: "accept", content: {} });
    const client = await clientOf(target, revision, { onTraffic, elicit, onListChanged() {} });
    return { client, received, responses, url };
  };
}

/** Does all that a tenant can do, and gives the ids that this has made. */
async function work(join, revision) {
  const [ann, amy] = [await join(ANN, revision), await join(AMY, revision)];
  await amy.client.subscribe(ACME_TICKET, () => {});
  for (const title of ["Merger", "Layoffs", "Printer"])
    await ann.client.callTool("tickets__open", { title });
  await amy.received.next(({ params }) => params?.uri === ACME_TICKET);
  await amy.received.next(({ method }) => method === "notifications/resources/list_changed");
  await ann.client.callTool("billing__charge", { cents: 5, iban: IBAN });
  const { task } = await ann.client.startTool("billing__export");
  for (let refused = false; !refused;)
    refused = await ann.client.callTool("billing__export").then(
      () => false,
      ({ code }) => code === -31429,
    );
  const asked = ann.received.unread.find(({ result }) => result?.requestState);
  const sessions = ann.responses.map(({ response }) => response.headers.get("mcp-session-id"));
  return {
    taskId: task?.taskId,
    requestState: asked?.result.requestState,
    session: sessions.find(Boolean),
  };
}

/** Gives all that Bob can find out, and the methods that he has tried. */
async function pry(join, revision, meanwhile) {
  const { client, received, responses, url } = await join(BOB, revision);
  const uris = [
    ACME_TICKET,
    "tracker://acme/tickets/9",
    "tracker://globex/tickets/2",
    "tracker://mine",
  ];
  for (const uri of uris) await client.subscribe(uri, () => {});
  const { taskId = NO_SUCH_ID, requestState = "v1.none", session = NO_SUCH_ID } = await meanwhile();

  const tried = new Set([revision === STATELESS ? "initialize" : "subscriptions/listen"]);
  const ask = (method, params) => (
    tried.add(method),
    client.request(method, params, { fresh: true }).catch(() => {})
  );
  const argument = { name: "id", value: "" };
  for (const list of ["tools", "prompts", "resources", "resources/templates"])
    await ask(`${list}/list`);
  for (const name of ["billing__charge", "billing__export", "billing__exprt", "export"])
    await ask("tools/call", { name, arguments: { cents: 5, iban: IBAN } });
  await ask("tools/call", {
    name: "billing__charge",
    arguments: { cents: 5, iban: IBAN },
    requestState,
  });
  await ask("prompts/get", { name: "tickets__triage", arguments: { id: "1" } });
  const ref = { type: "ref/resource", uri: "tracker://{tenant}/tickets/{id}" };
  await ask("completion/complete", { ref, argument, context: { arguments: { tenant: "acme" } } });
  for (const uri of [...uris, "tracker://globex%2F..%2Facme/tickets/1"])
    await ask("resources/read", { uri });
  for (const method of ["resources/unsubscribe", "resources/subscribe"])
    await ask(method, { uri: ACME_TICKET });
  for (const method of TASKS_EXTENSION.methods.keys())
    await ask(method, { taskId, inputResponses: {} });
  for (const method of ["ping", "server/discover"]) await ask(method);
  await ask("logging/setLevel", { level: "debug" });
  if (revision === STATELESS) {
    void ask("subscriptions/listen", { notifications: { taskIds: [taskId] } });
    expect(
      (await received.next(({ params }) => params?.notifications?.taskIds)).params.notifications
        .taskIds,
    ).toEqual([]);
  } else {
    tried.add("initialize");
    const headers = {
      "x-api-key": BOB.key,
      "mcp-session-id": session,
      accept: "text/event-stream",
    };
    for (const method of ["GET", "DELETE"])
      responses.push({ response: await fetch(url, { method, headers }) });
  }

  // The other tenant has this title, these ids and no calls left. Bob's own changes come last on his
  // streams, so all that was sent before them has arrived by then.
  for (const title of ["Merger", "Other"])
    await ask("tools/call", { name: "tickets__open", arguments: { title } });
  const own = [];
  const isChange = ({ method }) => /updated|list_changed/.test(method);
  while (own.length < 5) own.push(await received.next(isChange));
  await ask("tools/list");
  const lines = [...own, ...received.unread].map((message) =>
    JSON.stringify(message).replaceAll(taskId, "TASK"),
  );
  const statuses = responses
    .filter(({ method }) => method !== "GET")
    .map(({ response }) => response.status);
  return { learnt: { lines: lines.sort(), statuses: statuses.sort() }, tried };
}

describe.each(REVISIONS)("under %s", (revision) => {
  test("one tenant can learn nothing of another's data, tools or activity", async () => {
    const [shared, alone] = [await start([ANN, AMY, BOB]), await start([BOB])];
    const asking = revision < "2025-06-18" ? "2025-11-25" : revision;
    const beside = await pry(shared, revision, () => work(shared, asking));
    const byHimself = await pry(alone, revision, async () => ({}));
    expect(beside.learnt).toEqual(byHimself.learnt);
    expect([...beside.tried]).toEqual(
      expect.arrayContaining([...METHODS.keys(), ...TASKS_EXTENSION.methods.keys()]),
    );
    const all = beside.learnt.lines.join("\n");
    expect(all).toContain("tracker://globex/tickets/2");
    expect(all.replaceAll(/Unknown tool \\".*?\\"/g, "")).not.toMatch(/billing|Layoffs/);
  });
});

describe.each(["2025-11-25", STATELESS])("under %s, the tracker", (revision) => {
  test("keeps a ticket with its request's header and id, and translates a database error", async () => {
    const { client } = await (await start([ANN]))(ANN, revision);
    const { structuredContent } = await client.callTool("tickets__open", { title: "Printer" });
    const ticket = JSON.parse((await client.readResource(structuredContent.uri)).contents[0].text);
    const request = expect.stringMatching(/^[\da-f-]{36}$/);
    expect(ticket).toEqual({ id: 1, title: "Printer", owner: "ann", agent: "a test", request });
    const again = await client.callTool("tickets__open", { title: "Printer" });
    expect([again.isError, textOf(again)]).toEqual([
      true,
      "A ticket with that title is already open.",
    ]);
    const { messages } = await client.getPrompt("tickets__triage", { id: "1" });
    expect(messages[0].content.text).toContain("Printer");
  });

  test("masks an account number, also in a task, and leaves no database open", async () => {
    const folder = scratch();
    const server = tracker(folder, [ANN, AMY]);
    const opened = [];
    server.use(({ context }, next) => (opened.push(context.locals.db), next()));
    const elicit = () => ({ action: "accept", content: {} });
    const as = async (principal) => {
      const client = await Client.connect(memoryTransport(server, { principal }), {
        revisions: [revision],
        elicit,
      });
      onTestFinished(() => client.close());
      return client;
    };
    const [ann, amy] = [await as(ANN), await as(AMY)];
    const invoice = { id: 1, cents: 5, iban: "[redacted]" };
    const charge = (client) => client.callTool("billing__charge", { cents: 5, iban: IBAN });
    expect((await charge(ann)).structuredContent).toEqual(invoice);
    await expect(charge(amy)).rejects.toThrow("scopes: billing");
    expect(namesOf(await amy.listTools())).toContain("billing__charge");
    expect(JSON.parse(textOf(await amy.callTool("billing__export")))).toEqual({
      invoices: [invoice],
    });
    await Promise.all([ann.close(), amy.close()]);
    await expect.poll(() => opened.filter((db) => db.open)).toEqual([]);
    expect(readdirSync(folder)).toEqual(["acme.db"]);
  });
});

test("the tracker lets nobody in without a key", async () => {
  await expect((await start([ANN]))({ key: "guess" }, STATELESS)).rejects.toMatchObject({
    status: 401,
  });
});
