// A view of our own tries what no view may do. Each refusal stands beside a like case that is allowed.
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { soon } from "./browser.js";
import { inspectors, OUTCOME } from "./live-user.js";
import { scratch } from "./support.js";
import { PROBE, probeView, VIEW, witness } from "./view-user.js";

const { tenon, inspect } = inspectors({ showsViews: true });
const path = scratch();

/** Shows the probe's view. `metaFor` gives its `_meta.ui`, from the address of the inspector. */
async function shown(metaFor = (_: URL) => ({})) {
  const user = await inspect(["--env", `PROBE_META=${path("meta.json")}`, "--", ...PROBE]);
  const inspector = new URL(user.inspector.url);
  writeFileSync(path("meta.json"), JSON.stringify(metaFor(inspector)));
  await user.use("show");
  const view = await probeView(user.page);
  await view.gets("tool-result");
  return { user, view, inspector };
}

/** Runs in a frame, and says for each expression what it gives or that it is refused. */
const outcomesOf = (frame, expressions) =>
  Promise.all(
    expressions.map((one) =>
      frame.evaluate(`(async () => String(await (${one})))().catch(() => "refused")`),
    ),
  );
const fetched = (url) => `fetch("${url}", { mode: "no-cors" }).then(() => "fetched")`;

test("a view reaches only the origins that it declared, and never the inspector", async () => {
  const [declared, other] = [await witness(), await witness()];
  const { user, view, inspector } = await shown(({ origin, port }) => ({
    csp: {
      connectDomains: [declared.origin, origin, `localhost:${port}`, "http://127.0.0.1:*", "*"],
      resourceDomains: [`${declared.origin}; connect-src *`],
      frameDomains: [declared.origin],
    },
    permissions: { camera: {} },
  }));
  const { frame } = view;
  const said = await user.text(VIEW);
  expect(said).toContain(`It may connect to ${declared.origin}.`);
  expect(said).toMatch(/:\*" is left out of connectDomains: it could reach the inspector's own/);
  expect(said).toMatch(/connect-src \*" is left out of resourceDomains: it is not an origin/);
  expect(said).toMatch(/asks for camera, which the inspector grants to no view/);

  const tries = [
    fetched(`${declared.origin}/fetch`),
    fetched(`${other.origin}/fetch`),
    fetched(inspector.origin),
    fetched(`http://localhost:${inspector.port}`),
  ];
  expect(await outcomesOf(frame, tries)).toEqual(["fetched", "refused", "refused", "refused"]);
  await user.shows(VIEW, `Its CSP blocked ${other.origin}/fetch (connect-src).`);
  await frame.evaluate(
    (html) => document.body.insertAdjacentHTML("beforeend", html),
    `<img src="${declared.origin}/image"><iframe src="${other.origin}/frame"></iframe>
     <iframe name="inner" src="${declared.origin}/frame"></iframe>
     <form method="post" target="inner" action="${declared.origin}/form" onsubmit="window.submitted = true"></form>`,
  );
  await frame.frameLocator("[name=inner]").getByText("Seen.").waitFor();
  await frame.evaluate("document.forms[0].requestSubmit()");
  for (const directive of ["img-src", "frame-src", "form-action"])
    await user.shows(VIEW, directive);
  expect(await frame.evaluate("submitted"), "a form's own handler runs").toBe(true);

  const escapes = [
    `open("${declared.origin}/popup").closed`,
    `top.location = "${declared.origin}/top"`,
    `parent.location = "${declared.origin}/proxy"`,
    `parent.fetch("${other.origin}/by-proxy")`,
  ];
  expect(await outcomesOf(frame, escapes)).toEqual(escapes.map(() => "refused"));
  // The policy is in the header, so it outlasts the document's content.
  await frame.evaluate("document.open(); document.write('<p>Bare'); document.close()");
  expect(await outcomesOf(frame, tries.slice(1, 2))).toEqual(["refused"]);
  // Not even an origin that the view may frame can take the view's own place.
  await frame.evaluate(`void setTimeout(() => (location = "${declared.origin}/self"))`);
  await user.shows(VIEW, `The view was stopped. It tried to leave for ${declared.origin}`);
  expect([declared.paths(), other.paths()]).toEqual([["/fetch", "/frame"], []]);
  expect(declared.requests.map(({ headers }) => headers.referer)).toEqual([undefined, undefined]);
  expect(user.page.context().pages()).toHaveLength(1);
});

test("a view finds neither the token nor any storage, and only its frame is heard", async () => {
  const { user, view, inspector } = await shown();
  const { page } = user;
  const [proxy, token] = [view.frame.parentFrame(), inspector.searchParams.get("token")];
  const reads = ["top.location.href", "top.document.title", "localStorage", "sessionStorage"];
  reads.push("document.cookie", "indexedDB.open('shared')", "parent.document.title");
  expect(await outcomesOf(view.frame, reads)).toEqual(reads.map(() => "refused"));
  expect(await outcomesOf(page, reads)).not.toContain("refused");
  expect(await outcomesOf(proxy, reads.slice(0, 2))).toEqual(["refused", "refused"]);
  await view.rpc("tools/call", { name: "refresh" });
  const traces = `[location.href, document.referrer, name, [...location.ancestorOrigins],
    document.documentElement.outerHTML, window.got, performance.getEntries()]`;
  for (const frame of [view.frame, proxy])
    expect(await frame.evaluate(`JSON.stringify(${traces})`)).not.toContain(token);
  expect(await page.evaluate(`JSON.stringify(${traces})`)).toContain(token);
  expect(await page.context().cookies()).toEqual([]);

  const say = (text) =>
    JSON.stringify({
      ...{ jsonrpc: "2.0", id: text, method: "ui/message" },
      params: { role: "user", content: [{ type: "text", text }] },
    });
  await view.frame.evaluate(`top.postMessage(${say("past the proxy")}, "*")`);
  await page.evaluate(`postMessage(${say("from the page")}, "*")`);
  // This frame has the proxy's origin, but is another window.
  await proxy.evaluate("void document.body.append(document.createElement('iframe'))");
  await soon(() => proxy.childFrames()).toHaveLength(2);
  await proxy.childFrames()[1].evaluate(`top.postMessage(${say("from a twin")}, "*")`);
  await view.notify("ui/notifications/sandbox-proxy-ready", {});
  await view.frame.evaluate(`post(${say("by the proxy")})`);
  await user.shows(VIEW, /by the proxy/);
  expect(await user.text(VIEW)).not.toMatch(/past the proxy|from the page|from a twin/);
  const recorded = async () => JSON.stringify(await user.recorded());
  await soon(recorded).toContain("by the proxy");
  expect((await recorded()).match(/sandbox-proxy-ready/g)).toHaveLength(1);

  for (const url of ["javascript:alert(1)", "file:///nothing", "data:text/html,x", "/relative"])
    expect((await view.rpc("ui/open-link", { url })).error.message).toMatch(/^Invalid URL/);
  await view.frame.evaluate("void rpc('ui/open-link', { url: 'https://first.example/' })");
  const second = await view.rpc("ui/open-link", { url: "https://second.example/" });
  expect(second.error.message).toMatch(/Another link waits/);
  await user.shows(".question", /https:\/\/first\.example\//);
});

test("behind a gateway, a view calls only its own server's tools that are for apps", async () => {
  const [command, script] = PROBE;
  const env = { PROBE_LOG: path("calls.log") };
  const [north, south] = ["north", "south"].map((name) => ({ command, args: [script, name], env }));
  writeFileSync(path("two.json"), JSON.stringify({ mcpServers: { north, south } }));
  const gateway = tenon.command("gateway", "--config", path("two.json"));
  const user = await inspect(["--", gateway.command, ...gateway.args]);
  await user.use("south__show");
  const view = await probeView(user.page);
  await view.gets("tool-result");
  expect((await view.got())[0].result.hostContext.toolInfo.tool.name).toBe("show");
  const call = (name) => view.rpc("tools/call", { name });
  for (const name of ["erase", "south__erase", "of_north", "north__of_north", "north__refresh"])
    expect((await call(name)).error, name).toMatchObject({ code: -32602 });
  expect((await call("refresh")).result.content[0].text).toBe("refreshed south");
  expect((await call("of_south")).result).toBeDefined();
  await user.use("south__erase");
  await user.shows(OUTCOME, /got/);
  expect(readFileSync(path("calls.log"), "utf8")).toBe(
    "south show\nsouth refresh\nsouth of_south\nsouth erase\n",
  );
});

test("a view that polls buries nothing, and one that floods is stopped", async () => {
  const { user, view } = await shown();
  const { frame } = view;
  const errorsOf = async (expression) =>
    (await frame.evaluate(expression)).flatMap(({ error }) => error?.message ?? []);
  const calls = (count, name) =>
    `Array.from({ length: ${count} }, () => rpc("tools/call", { name: "${name}" }))`;
  expect(await errorsOf(`Promise.all(${calls(60, "refresh")})`)).toEqual([]);
  await user.shows(".chips", /tools\s*4\b/);
  expect(await user.text(".server-panel .tabs")).toMatch(/History 1\b/);
  expect(await errorsOf(`Promise.all(${calls(65, "slow")}.slice(64))`)).toEqual([
    "The view has 64 open requests already.",
  ]);
  // This value is small to post, and would be longer as JSON than any string can be.
  const doubled = "Array(40).fill().reduce((half) => [half, half], 'leaf')";
  expect(await errorsOf(`Promise.all([rpc("ping", { doubled: ${doubled} })])`)).toEqual([
    "Invalid request: the message is over the limit of 4 MiB.",
  ]);

  await frame.evaluate(`void setInterval(() => {
    for (let count = 0; count < 500; count++) notify("notifications/message", { data: count });
  }, 100)`);
  await user.shows(VIEW, /The view was stopped. It sent more than 2,000 messages in five seconds/);
  expect(await user.text(VIEW)).toContain("log (50 lines)");
  await soon(() => frame.isDetached()).toBe(true);
  const texts = async () => (await user.recorded()).map(({ text = "" }) => text);
  const cancelled = async () =>
    (await texts()).filter((one) => one.includes("notifications/cancelled"));
  await soon(cancelled).toHaveLength(64);
  expect(
    (await texts()).filter((one) => one.includes("notifications/message")).length,
  ).toBeLessThan(1000);
  expect(await texts()).toContainEqual(expect.stringMatching(/passed the limit of 1,000 messages/));
  await user.use("erase");
  await user.shows(OUTCOME, /got/);
});
