// Writes the samples. They stand for what users have stored, so they are written by a release and
// never by today's code: copy this file and desk.ts to test/stored in a checkout of the release, and
// run `npx tsx test/stored/write-samples.ts FOLDER` there. It needs redis-server.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileStore, userLogin } from "mcp-tenon/auth";
import { redisStore } from "mcp-tenon/redis";
import { createClient } from "redis";
import { startRedis } from "../cluster/processes.js";
import { answer, ENDPOINT, lastOf, makeAuditedCalls, openDesk, readerOf } from "./desk.js";

const pathOf = (name: string) => join(process.argv[2], name);
const save = (name: string, value: object) =>
  writeFileSync(pathOf(name), `${JSON.stringify(value, null, 2)}\n`);
const linesOf = (values: object[]) => values.map((one) => `${JSON.stringify(one)}\n`).join("");

function writeTranscriptAndBaseline() {
  const tenon = (args: string[], input?: string) =>
    spawnSync(process.execPath, ["--import", "tsx", "src/cli/main.ts", ...args], { input }).stdout;
  const clientInfo = { name: "sample", version: "1" };
  const requests = [
    {
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
    },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "add_todo", arguments: { title: "退款" } } },
    // A null id gives the baseline a failure to hold.
    { id: null, method: "ping" },
  ];
  const input = linesOf(requests.map((one) => ({ jsonrpc: "2.0", ...one })));
  const transcript = pathOf("transcript.jsonl");
  tenon(["tap", "--out", transcript, "--", "node", "--import", "tsx", "examples/todo.ts"], input);
  const check = ["check", "--transcript", transcript, "--rule", "message.envelope", "--json"];
  writeFileSync(pathOf("baseline.json"), tenon(check));
}

async function writeTokenFile() {
  const [url, issuer] = ["https://notes.example/mcp", "https://sso.example"];
  const documents = {
    "/.well-known/oauth-protected-resource/mcp": { resource: url, authorization_servers: [issuer] },
    "/.well-known/oauth-authorization-server": {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      registration_endpoint: `${issuer}/register`,
      revocation_endpoint: `${issuer}/revoke`,
      code_challenge_methods_supported: ["S256"],
    },
    "/register": { client_id: "client-1", client_secret: "sample-secret", scope: "read" },
    "/token": { access_token: "sample-access", refresh_token: "sample-refresh", expires_in: 600 },
  };
  await userLogin({
    store: fileStore(pathOf("credentials.json")),
    fetch: async (target) => Response.json(documents[new URL(target).pathname]),
    redirectUri: "https://app.example/callback",
    authorize: (page) => `https://app.example/?code=c&state=${page.searchParams.get("state")}`,
  }).challenged({
    url,
    status: 401,
    header: 'Bearer scope="read"',
    sent: undefined,
    attempt: 1,
    signal: new AbortController().signal,
  });
}

async function writeAuditAndSealedState() {
  const desk = openDesk();
  await makeAuditedCalls(desk);
  writeFileSync(pathOf("audit.jsonl"), linesOf(desk.records));
  const params = { name: "order", arguments: { item: "退款", count: 2, gift: { wrap: true } } };
  const first = (await desk.ask("tools/call", params)).result;
  const retry = { requestState: first.requestState, inputResponses: { name: answer("Ada") } };
  const { requestState } = (await desk.ask("tools/call", { ...params, ...retry })).result;
  save("sealed.json", { writtenAt: Date.now(), params, chargeKey: desk.charges[0], requestState });
}

async function startTasks({ ask }: ReturnType<typeof openDesk>) {
  const start = async (name: string) => (await ask("tools/call", { name })).result.taskId;
  const ids = {
    working: await start("hold"),
    input_required: await start("survey"),
    completed: await start("export"),
    failed: await start("jam"),
    cancelled: await start("hold"),
  };
  await sleep(500);
  await ask("tasks/cancel", { taskId: ids.cancelled });
  await ask("tasks/update", {
    taskId: ids.input_required,
    inputResponses: { name: answer("Ada") },
  });
  const tasks = {};
  for (const [status, taskId] of Object.entries(ids))
    tasks[status] = (await ask("tasks/get", { taskId })).result;
  return tasks;
}

async function dump(url: string) {
  const redis = await createClient({ url }).connect();
  const records = [];
  for (const key of (await redis.keys("*")).sort()) {
    const type = await redis.type(key);
    const read = {
      string: () => redis.get(key),
      list: () => redis.lRange(key, 0, -1),
      zset: () => redis.zRangeWithScores(key, 0, -1),
    }[type]!;
    records.push({ key, type, ttlMs: await redis.pTTL(key), value: await read() });
  }
  await redis.close();
  return records;
}

async function writeRedisRecords() {
  const redis = await startRedis();
  const { url } = redis;
  const desk = openDesk({ store: await redisStore({ url, onError() {} }) });
  const other = openDesk({ store: await redisStore({ url, onError() {} }) });
  const params = {
    protocolVersion: "2025-11-25",
    capabilities: { elicitation: {} },
    clientInfo: { name: "sample", version: "1" },
  };
  const greeting = await desk.send("POST", {}, { id: 0, method: "initialize", params });
  const sessionId = greeting.headers.get("mcp-session-id")!;
  const session = desk.inSession(sessionId);
  await session.post({ method: "notifications/initialized" });
  await lastOf(
    await session.post({ id: 1, method: "logging/setLevel", params: { level: "error" } }),
  );
  await lastOf(
    await session.post({ id: 2, method: "resources/subscribe", params: { uri: "note://1" } }),
  );
  const firstEventOf = async (id: number, name: string) => {
    const call = { id, method: "tools/call", params: { name, _meta: { progressToken: id } } };
    return (await readerOf(await session.post(call)).event()).id;
  };
  const streams = {
    finished: await firstEventOf(3, "report"),
    running: await firstEventOf(4, "hold"),
    standalone: (await readerOf(await session.get()).event()).id,
  };
  desk.server.resourceUpdated("note://1");

  const pipe = readerOf(await desk.send("GET", {}));
  const pipeUrl = new URL((await pipe.event()).data, ENDPOINT).href;
  await other.send("POST", {}, { id: "piped", method: "ping" }, pipeUrl);
  for (const name of ["greet", "greet"]) await desk.ask("prompts/get", { name });
  const tasks = await startTasks(desk);
  const records = await dump(url);
  save("redis.json", { writtenAt: Date.now(), sessionId, streams, pipeUrl, tasks, records });
  await redis.remove();
}

writeTranscriptAndBaseline();
await writeTokenFile();
await writeAuditAndSealedState();
await writeRedisRecords();
process.exit();
