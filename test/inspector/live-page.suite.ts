import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { asTarget, listening, script } from "../../scripts/fixtures/processes.js";
import { browser, overflows, soon } from "./browser.js";
import { builtCli, LEDGER, LONG_ID, node } from "./support.js";

const tenon = builtCli();
const open = browser();
const DESK = script("examples/support-desk.ts");
const AWKWARD = script("test/inspector/awkward-server.ts");

async function started(command) {
  const running = await listening(command);
  onTestFinished(async () => void (await running.stop()));
  return running;
}

async function inspect(words, viewport?) {
  const page = await open((await started(tenon.command("inspect", ...words))).url, viewport);
  const item = page.locator(".item[open]:visible");
  const press = (name, within = page) => within.getByRole("button", { name }).first().click();
  return {
    page,
    item,
    press,
    question: page.locator(".question"),
    shows: (selector, text) =>
      soon(() => page.locator(`${selector}:visible`).allInnerTexts().then(String)).toMatch(text),
    /** Opens the form of a tool, resource or prompt, fills it in and submits it. */
    async use(name, fields = {}) {
      const summary = page.locator(".item > summary", {
        has: page.getByText(name, { exact: true }),
      });
      if (!(await summary.evaluate((element) => element.parentElement.open))) await summary.click();
      for (const [label, value] of Object.entries(fields))
        await item.getByLabel(new RegExp(`^${label}`)).fill(value);
      await item.locator(".primary").click();
    },
  };
}
const OUTCOME = ".item[open] .outcome";

describe.each(["stdio", "http"])("the support desk over %s", (transport) => {
  test.each(["2026-07-28", "2025-11-25"])("is worked through under %s", async (revision) => {
    const desk =
      transport === "http" ? await started({ ...DESK, args: [...DESK.args, "--port", "0"] }) : DESK;
    const { page, item, question, press, use, shows } = await inspect([
      "--revision",
      revision,
      ...asTarget(desk),
    ]);

    await use("search_tickets");
    await shows(OUTCOME, /"tickets"/);
    await shows(".row", /search_tickets\n(?!\{)/);

    await use("refund_order", { id: "A1" });
    await shows(".question", /Refund \$49 for order A1\?/);
    await press("Decline", question);
    await shows(OUTCOME, /tool error/);
    await use("get_order", { id: "A1" });
    await shows(OUTCOME, /"status": "(shipped|delivered)"/);
    await use("refund_order");
    await press("Accept", question);
    await shows(OUTCOME, /Refunded \$49 for order A1/);
    await use("get_order");
    await shows(OUTCOME, /"status": "refunded"/);

    await use("export_tickets", { msPerTicket: "4000" });
    await shows(OUTCOME, /\d of \d.*Exported T\d/s);
    await press("Cancel", item);
    await shows(OUTCOME, /Cancelled/);
    await shows(".row", revision === "2026-07-28" ? /tasks\/cancel/ : /notifications\/cancelled/);

    await press(/^Resources/);
    await use("kb://policies/{topic}", { topic: "shipping" });
    await shows(".row", /kb:\/\/policies\/shipping/);
    await shows(OUTCOME, /done/);
    await item.getByLabel(/^topic/).fill("re");
    await item.locator('datalist option[value="refunds"]').waitFor({ state: "attached" });
    await press(/^Prompts/);
    await use("analyze_customer_issue", { issue: "It is late." });
    await shows(OUTCOME, /A customer writes: It is late\./);
    await shows(".headlines", /No rule is broken/);

    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "Save" }).click(),
    ]);
    expect(readFileSync(await download.path(), "utf8")).toContain("Refunded $49");
    expect((await tenon.run(["check", "--transcript", await download.path()])).code).toBe(0);
  });
});

test("the revision is switched, and the checker runs", async () => {
  const { page, press, shows } = await inspect(asTarget(DESK));
  await shows(".detail", /2026-07-28/);
  await page.getByLabel("Revision").selectOption("2025-03-26");
  await shows(".detail", /2025-03-26/);
  await shows(".row", /picks 2025-03-26/);
  await press(/^Check/);
  await press("Run the checker");
  await shows(".notice", /\d\d rules kept, 0 broken/);
});

test("markup in a description, a question, a result and a log stays text", async () => {
  const { page, question, press, use, shows } = await inspect(asTarget(AWKWARD));
  const markup = /<img src=x onerror="document.title=1"><b id=hostile>bold<\/b>/;
  const check = async (selector) => {
    await shows(selector, markup);
    expect(await page.locator("img, #hostile").count()).toBe(0);
  };
  await check(".item");
  await use("markup");
  await check(".question");
  await press("Accept", question);
  await check(OUTCOME);
  await shows(OUTCOME, /<\/b> 3/);
  await press(/^stderr/);
  await check(".sheet");
  await check(".actor");
  expect(await page.title()).toMatch(/Tenon$/);
});

test("a text field keeps its line breaks, and Enter sends it", async () => {
  const { page, item, use, shows } = await inspect(asTarget(AWKWARD));
  await use("echo", { code: "one\ntwo" });
  await shows(OUTCOME, /"one\\ntwo"/);
  await item.getByLabel(/^code/).press("Shift+Enter");
  await page.keyboard.press("Enter");
  await shows(OUTCOME, /"one\\ntwo\\n"/);
});

test("a form types its values, leaves blanks out, and gives way to JSON", async () => {
  const { item, press, use, shows } = await inspect(asTarget(AWKWARD));
  await use("echo");
  await shows(OUTCOME, /got \{\}/);
  await use("echo", { count: "seven" });
  await shows(".notice", /count must be a number/);
  await item.getByLabel(/^urgent/).selectOption("false");
  await item.getByLabel("blue").check();
  await use("echo", { code: "007", count: "0", city: "Oslo", extra: "[null]" });
  await shows(
    OUTCOME,
    'got {"code":"007","count":0,"urgent":false,"tags":["blue"],"place":{"city":"Oslo"},"extra":[null]}',
  );
  await press("Edit as JSON", item);
  await use("echo", { JSON: '{"code": ""}' });
  await shows(OUTCOME, 'got {"code":""}');
});

test("sampling and roots are answered by hand, even after a reload", async () => {
  const { page, question, press, use, shows } = await inspect(asTarget(AWKWARD));
  await use("borrow");
  await shows(".question", /Say a word/);
  await page.reload();
  await question.getByLabel(/^text/).fill("Oak");
  await press("Send", question);
  await question.getByLabel(/^uris/).fill("file:///shop");
  await press("Send", question);
  await shows(".row", /Oak in file:\/\/\/shop/);
});

test("a followed resource and the list of tools keep up", async () => {
  const { page, item, press, use, shows } = await inspect(asTarget(AWKWARD));
  await press(/^Resources/);
  await page.getByText("count://visits", { exact: true }).first().click();
  await press("Follow", item);
  await shows(OUTCOME, /0 visits/);
  await press(/^Tools/);
  await use("visit");
  await shows(".item", /visitor_1/);
  await press(/^Resources/);
  await shows(OUTCOME, /1 visits/);
});

test("a crash is shown, and the server can be started again", async () => {
  const { press, use, shows } = await inspect(asTarget(AWKWARD));
  await use("crash");
  await shows(".notice", /exited with code 5/);
  await press("Reconnect");
  await shows(".controls", /^connected/);
  await use("echo");
  await shows(OUTCOME, /got/);
});

test("a server that cannot start says why", async () => {
  const { shows } = await inspect(node('console.error("Error: no database"); process.exit(1)'));
  await shows(".notice", /no database/);
  await shows(".headlines", /No tools were listed.*no database/s);
});

test("a phone shows the server and the conversation in turn", async () => {
  const { page, press, use, shows } = await inspect(asTarget(DESK), { width: 375, height: 740 });
  await use("get_order", { id: "A1" });
  await shows(OUTCOME, /done/);
  expect(await overflows(page)).toBe(false);
  await press("Conversation");
  await shows(".row", /get_order/);
  expect(await overflows(page)).toBe(false);
});

test("every digit goes from the page to the server and back, or the field is named", async () => {
  const { page, item, question, press, use, shows } = await inspect(LEDGER);

  await use("echo", { id: LONG_ID, filter: `{"in":[${LONG_ID}]}` });
  await shows(OUTCOME, new RegExp(`"id": ${LONG_ID},[^]*"in": \\[\\s*${LONG_ID}`));
  await press("Edit as JSON", item);
  const editor = item.getByRole("textbox", { name: "JSON", exact: true });
  expect(await editor.inputValue()).toContain(`"id": ${LONG_ID}`);
  for (const [typed, selector, shown] of [
    [`{"id":-${LONG_ID}}`, OUTCOME, `"id": -${LONG_ID}`],
    ['{"id":1,"id":2}', ".notice", '"id" is given twice'],
    ['{"price":1e400}', ".notice", '"price" is a number that cannot'],
  ]) {
    await editor.fill(typed);
    await item.locator(".primary").click();
    await shows(selector, shown);
  }

  await use("row");
  await item.getByText("The whole result").click();
  await shows(OUTCOME, `"id": ${LONG_ID}`);
  await item.getByText("The definition").click();
  await shows(".item[open]", '"maximum": 9223372036854775807');

  await use("ask");
  await question.getByLabel(/^id/).fill(LONG_ID);
  await press("Accept", question);
  await shows(OUTCOME, `"id": ${LONG_ID}`);

  await use("hang");
  await press("Cancel", item);
  await shows(OUTCOME, /Cancelled.\s+The call may or may not have taken effect/);
  await page.reload();
  await shows(".row", `{"id":${LONG_ID}}`);
});
