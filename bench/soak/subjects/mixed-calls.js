// The kinds of call in the long run. Each checks its own outcome; `n` is different every time.
import assert from "node:assert/strict";

const textOf = (result) => result.content[0].text;

/** Gives the error of a call that must fail. */
const failure = (call) =>
  call.then(
    (result) => assert.fail(`It did not fail: ${JSON.stringify(result)}`),
    (error) => error,
  );

export async function add(client, n) {
  assert.equal(textOf(await client.callTool("add", { a: n, b: 7 })), String(n + 7));
}

export async function progress(client, n) {
  const seen = [];
  const onProgress = ({ progress }) => seen.push(progress);
  assert.equal(textOf(await client.callTool("steps", { n, steps: 3 }, { onProgress })), String(n));
  assert.deepEqual(seen, [1, 2, 3]);
}

async function question(client, n) {
  assert.equal(textOf(await client.callTool("ask", { n })), String(2 * n));
}

async function cancelWhileRunning(client) {
  const stop = new AbortController();
  const options = { signal: stop.signal, onProgress: () => stop.abort() };
  assert.equal((await failure(client.callTool("hang", {}, options))).name, "AbortError");
}

/** The cancellation and the answer cross. Either may win. */
async function cancelInARace(client, n) {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), n % 8);
  await client.callTool("steps", { n, steps: 2 }, { signal: stop.signal }).then(
    (result) => assert.equal(textOf(result), String(n)),
    (error) => assert.equal(error.name, "AbortError"),
  );
}

async function badArguments(client) {
  const outcome = await client.callTool("add", { a: "1" }).catch((error) => error);
  assert(outcome.isError || outcome.code === -32602);
}

async function refusal(client, n) {
  const result = await client.callTool("refuse", { n });
  assert.deepEqual([result.isError, textOf(result)], [true, `No ${n}.`]);
}

async function crash(client) {
  const result = await client.callTool("crash");
  assert(result.isError && !textOf(result).includes("Deliberate"));
}

async function unknownTool(client, n) {
  assert.equal((await failure(client.callTool(`missing_${n}`))).code, -32602);
}

async function resource(client, n) {
  assert.equal((await client.readResource(`soak://item/${n}`)).contents[0].text, `Item ${n}`);
}

async function prompt(client, n) {
  const { messages } = await client.getPrompt("greet", { who: String(n) });
  assert.equal(messages[0].content.text, `Hi ${n}`);
}

async function list(client) {
  assert((await client.listTools()).some(({ name }) => name === "add"));
}

async function subscription(client, n) {
  const uri = `soak://item/${n}`;
  let onUpdate;
  const updated = new Promise((resolve) => (onUpdate = resolve));
  const unsubscribe = await client.subscribe(uri, onUpdate);
  await client.callTool("touch", { uri });
  await updated;
  await unsubscribe();
}

const PERCENT = new Map([
  [add, 50],
  [progress, 10],
  [cancelWhileRunning, 7],
  [cancelInARace, 7],
  [resource, 7],
  [prompt, 4],
  [question, 3],
  [badArguments, 3],
  [refusal, 3],
  [crash, 2],
  [unknownTool, 2],
  [list, 1],
  [subscription, 1],
]);
const KINDS = [...PERCENT].flatMap(([kind, percent]) => Array(percent).fill(kind));

/** Makes call number `n`. The stride spreads the kinds out. */
export const mixed = (client, n) => KINDS[(n * 37) % KINDS.length](client, n);
