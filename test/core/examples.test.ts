import { statfsSync } from "node:fs";
import { cpus } from "node:os";
import { connect } from "mcp-tenon/node";
import { expect, onTestFinished, test } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { clientOf, ERAS, mailbox, textOf } from "./support.js";

async function start(name) {
  const client = await connect({
    command: process.execPath,
    args: ["--import", "tsx", `examples/${name}.ts`],
  });
  onTestFinished(() => client.close());
  return client;
}

test("the to-do server keeps what it is given", async () => {
  const client = await start("todo");
  await client.callTool("add_todo", { title: "Milk" });
  expect((await client.readResource("todo://list")).contents[0].text).toBe("Milk");
});

test("the health monitor reads this machine, and tells subscribers", async () => {
  const client = await start("health-monitor");
  const updates = mailbox();
  await client.subscribe("health://status", updates.put);
  const { cpu, disk } = JSON.parse(
    (await client.readResource(await updates.next())).contents[0].text,
  );
  const { blocks, bsize } = statfsSync(".");
  expect([cpu.cores, disk.totalBytes]).toEqual([cpus().length, blocks * bsize]);
  expect(textOf(await client.callTool("disk_usage", { path: "no/such" }))).toContain("ENOENT");
});

test.each(ERAS)("the support desk refunds only after a yes, under %s", async (revision) => {
  const actions = ["decline", "accept"];
  const client = await clientOf(supportDesk(), revision, {
    elicit: () => ({ action: actions.shift() }),
  });
  const data = async (...args) => (await client.callTool(...args)).structuredContent;
  const [{ order: id, id: ticket }] = (await data("search_tickets", { query: "DAMAGED" })).tickets;
  for (const status of ["delivered", "refunded"]) {
    await client.callTool("refund_order", { id });
    expect(await data("get_order", { id })).toMatchObject({ status });
  }
  expect(await data("create_followup_task", { ticket, note: "Call" })).toMatchObject({
    priority: "normal",
  });
  expect((await client.readResource("kb://policies/refunds")).contents[0].text).toMatch(/30 days/);
  const { messages } = await client.getPrompt("analyze_customer_issue", { issue: "It broke" });
  expect(messages[0].content.text).toContain("It broke");
});
