// Updates and list changes reach those who follow them, and only those, in every pair of eras.
import { describe, expect, test, vi } from "vitest";
import {
  callerOf,
  clientOf,
  ERAS,
  EVERYTHING,
  failureOf,
  HANDSHAKE,
  mailbox,
  mounting,
  namesOf,
  PAIRS,
  scripted,
  served,
  soon,
  textOf,
  transparent,
  wireTo,
} from "./support.js";

function library(revision) {
  const upstream = served(revision, { capabilities: EVERYTHING });
  upstream.server.resource("x://{+path}", {}, () => "text");
  upstream.server.tool("work", {}, () => "done");
  return upstream;
}

/** The URIs that the upstream's latest run has been asked to report, and not to stop reporting. */
function followedAt({ runs }) {
  const { received } = runs.at(-1);
  const uris = new Set();
  const isCancelled = (id) => received.some(({ params }) => params?.requestId === id);
  for (const { id, method, params } of received) {
    if (method === "resources/subscribe") uris.add(params.uri);
    if (method === "resources/unsubscribe") uris.delete(params.uri);
    if (method === "subscriptions/listen" && !isCancelled(id))
      params.notifications.resourceSubscriptions?.forEach((uri) => uris.add(uri));
  }
  return [...uris];
}

describe.each([
  ["alone", transparent, ""],
  ["mounted", (upstream, options) => mounting({ a: upstream }, options), "a__"],
])("an upstream that stands %s", (_, gatewayOf, lead) => {
  describe.each(PAIRS)("for a caller of %s, itself of %s", (caller, revision) => {
    test("reports a resource until the caller unsubscribes", async () => {
      const upstream = library(revision);
      const client = await clientOf(gatewayOf(upstream), caller);
      const updates = mailbox();
      const unsubscribe = await client.subscribe("x://a", updates.put);
      upstream.server.resourceUpdated("x://b");
      upstream.server.resourceUpdated("x://a");
      expect(await updates.next()).toBe("x://a");
      expect(followedAt(upstream)).toEqual(["x://a"]);
      await unsubscribe();
      await soon(() => expect(followedAt(upstream)).toEqual([]));
      expect(updates.unread).toEqual([]);
    });

    test("is subscribed to again after a crash, and its follower is told to read again", async () => {
      const upstream = library(revision);
      const client = await clientOf(gatewayOf(upstream), caller);
      const updates = mailbox();
      await client.subscribe("x://a", updates.put);
      upstream.runs.at(-1).crash();
      expect(await updates.next()).toBe("x://a");
      expect([upstream.running(), followedAt(upstream)]).toEqual([1, ["x://a"]]);
      upstream.server.resourceUpdated("x://a");
      expect(await updates.next()).toBe("x://a");
    });

    test("announces changes to each list, and a new tool can be called", async () => {
      const upstream = library(revision);
      const changes = mailbox();
      const client = await clientOf(gatewayOf(upstream), caller, { onListChanged: changes.put });
      await client.listTools();
      upstream.server.tool("new", {}, () => "fresh");
      upstream.server.prompt("new", {}, () => "fresh");
      upstream.server.resource("y://new", {}, () => "fresh");
      for (const list of ["tools", "prompts", "resources"])
        await changes.next((one) => one === list);
      expect(textOf(await client.callTool(`${lead}new`))).toBe("fresh");
      expect(namesOf(await client.listTools()).sort()).toEqual([`${lead}new`, `${lead}work`]);
    });

    test("reports only to the caller that owns the connection", async () => {
      const inner = library(revision);
      const gateway = gatewayOf(inner);
      const [ann, bob] = [mailbox(), mailbox()];
      await (await callerOf(gateway, caller, "ann")).subscribe("x://a", ann.put);
      const other = await callerOf(gateway, caller, "bob");
      await other.subscribe("x://b", bob.put);
      for (const uri of ["x://b", "x://a"]) inner.runs[0].emit(update(inner, uri));
      expect(await ann.next()).toBe("x://a");
      await other.listTools();
      expect([ann.unread, bob.unread]).toEqual([[], []]);
    });

    test("if shared, keeps a subscription until its last follower has left", async () => {
      const upstream = library(revision);
      const gateway = gatewayOf(upstream, { shared: true });
      const updates = mailbox();
      const ann = await callerOf(gateway, caller, "ann");
      const bob = await callerOf(gateway, caller, "bob");
      const unsubscribe = await ann.subscribe("x://a", () => {});
      await bob.subscribe("x://a", updates.put);
      await unsubscribe();
      await ann.listTools();
      upstream.server.resourceUpdated("x://a");
      expect(await updates.next()).toBe("x://a");
      await bob.close();
      await soon(() => expect(followedAt(upstream)).toEqual([]));
    });
  });

  test.each(ERAS)(
    "reports a part of a resource to a caller of %s, with unknown fields",
    async (caller) => {
      const upstream = scripted(
        HANDSHAKE,
        { "resources/subscribe": () => ({}) },
        { capabilities: EVERYTHING },
      );
      const wire = await wireTo(gatewayOf(upstream), caller);
      if (caller === HANDSHAKE) await wire.ask("resources/subscribe", { uri: "x://a" });
      else {
        wire.start("subscriptions/listen", { notifications: { resourceSubscriptions: ["x://a"] } });
        await wire.next();
      }
      const [method, params] = [
        "notifications/resources/updated",
        { uri: "x://a/b", novel: 1, _meta: { "a.b/c": 2 } },
      ];
      upstream.runs[0].emit({ method, params: { uri: "x://ab" } });
      upstream.runs[0].emit({ method, params });
      expect(await wire.next()).toMatchObject({ method, params });
    },
  );

  test.each(ERAS)(
    "does not let a caller of %s think that a refused resource is followed",
    async (caller) => {
      const refuse = vi.fn(() => Promise.reject({ code: -32602, message: "Not that one." }));
      const upstream = scripted(
        HANDSHAKE,
        { "resources/subscribe": refuse },
        { capabilities: EVERYTHING },
      );
      const client = await clientOf(gatewayOf(upstream), caller);
      const { message } = await failureOf(client.subscribe("x://a", () => {}));
      expect(message).toContain(caller === HANDSHAKE ? "Not that one." : "x://a");
      refuse.mockResolvedValue({});
      await client.subscribe("x://a", () => {});
      expect(refuse).toHaveBeenCalledTimes(2);
    },
  );
});

/** An update as an upstream's first run would send it, on its latest listen request if it has one. */
function update({ runs }, uri) {
  const id = runs[0].received.findLast(({ method }) => method === "subscriptions/listen")?.id;
  const _meta = id === undefined ? undefined : { "io.modelcontextprotocol/subscriptionId": id };
  return { method: "notifications/resources/updated", params: { uri, _meta } };
}
