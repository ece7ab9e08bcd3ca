// The six things that a bridge must not lose. A check throws if something arrives changed, and
// never ends if something does not arrive, so whoever runs it sets a time limit. Each check can run
// once on a set-up.
import assert from "node:assert/strict";
import { once } from "node:events";
import type { Era } from "../drivers/messages.js";
import { ANSWER, type OfficialClient } from "./clients.js";
import { ERROR, PROGRESS, QUESTION, RESOURCE, STATELESS } from "./expected.js";
import type { Journal } from "./journal.js";

export interface CheckContext {
  client: OfficialClient;
  journal: Journal;
  serverEra: Era;
}

export interface Check {
  name: string;
  run(context: CheckContext): Promise<void>;
}

function textOf(result: unknown): string {
  const { content, isError } = result as { content: { text: string }[]; isError?: boolean };
  assert.ok(!isError && content.length === 1, `The result is ${JSON.stringify(content)}.`);
  return content[0]!.text;
}

/** The arguments reach the server in its own era, and the result comes back. */
async function call({ client, serverEra }: CheckContext): Promise<void> {
  const args = { text: "退款 🙂", nested: { list: [1, 2.5, null, true] } };
  const revision = serverEra === "stateless" ? STATELESS : "handshake";
  assert.deepEqual(JSON.parse(textOf(await client.call("call", args))), { args, revision });
}

/** A JSON-RPC error keeps its code, its message and its data. */
async function error({ client }: CheckContext): Promise<void> {
  const { code, message, data } = await client.call("error").then(
    (result) => assert.fail(`The error became the result ${JSON.stringify(result)}.`),
    (thrown) => thrown,
  );
  assert.deepEqual({ code, message, data }, { ...ERROR, message: client.messageOf(ERROR) });
}

/** Progress arrives whole and in order while the call runs: the tool waits until it was seen. */
async function progress({ client, journal }: CheckContext): Promise<void> {
  const steps: object[] = [];
  function onprogress({ progress, total, message }: Record<string, unknown>): void {
    if (steps.push({ progress, total, message }) === PROGRESS.length) journal.add("progress: seen");
  }
  assert.equal(textOf(await client.call("progress", {}, { onprogress })), "Done.");
  assert.deepEqual(steps, PROGRESS);
}

/** The user is asked once, and the tool's effects before and after its question each run once. */
async function question({ client, journal }: CheckContext): Promise<void> {
  const asked: object[] = [];
  client.events.on("question", ({ message, requestedSchema }) => {
    asked.push({ message, requestedSchema });
  });
  const text = textOf(await client.call("question"));
  assert.equal(text, `${ANSWER.action} ${ANSWER.content.guests}`);
  assert.deepEqual(asked, [QUESTION]);
  assert.deepEqual(journal.entries("question:"), [
    "question: held a table",
    "question: booked the table",
  ]);
}

/** A resource changes once, after the subscription is confirmed and outside any call. */
async function subscription({ client, journal }: CheckContext): Promise<void> {
  await client.subscribe(RESOURCE);
  const updated = once(client.events, "updated");
  journal.add("subscription: changed");
  assert.deepEqual(await updated, [RESOURCE]);
}

/** The handler's signal aborts when the client cancels the call, and not before. */
async function cancellation({ client, journal }: CheckContext): Promise<void> {
  const controller = new AbortController();
  const called = client.call("cancellation", {}, { signal: controller.signal });
  await Promise.race([journal.until("cancellation: began"), called]);
  journal.add("cancellation: asked for");
  controller.abort();
  await assert.rejects(called);
  await journal.until("cancellation: aborted");
  assert.deepEqual(journal.entries("cancellation:"), [
    "cancellation: began",
    "cancellation: asked for",
    "cancellation: aborted",
  ]);
}

export const CHECKS: Check[] = [call, error, progress, question, subscription, cancellation].map(
  (run) => ({ name: run.name, run }),
);
