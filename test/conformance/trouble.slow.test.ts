// The verdict on a server that is busy or fails at the level of HTTP, and on a client that stops.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, test } from "vitest";
import { checkClient, checkServer } from "../../src/conformance/index.js";
import { serveModel } from "./subjects/http.js";
import { broken } from "./subjects/index.js";

const REVISION = "2025-11-25";

/** Checks the model server behind a proxy. `intercept` returns true where it has taken a request. */
async function checkThrough(intercept, rules, timeoutMs = 20_000) {
  const model = await serveModel([REVISION]);
  const proxy = createServer(async (request, response) => {
    const body = await text(request);
    if (intercept({ method: request.method, body, response, proxy })) return;
    const { host: _host, connection: _connection, ...headers } = request.headers;
    const init = { method: request.method, headers, body: body || undefined };
    try {
      const answer = await fetch(`${model.origin}/mcp`, init);
      response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
      for await (const chunk of answer.body ?? []) response.write(chunk);
      response.end();
    } catch {
      response.destroy();
    }
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  try {
    const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
    return await checkServer({ url }, { revision: REVISION, rules, timeoutMs });
  } finally {
    proxy.close().closeAllConnections();
    await model.close();
  }
}

const statusOf = ({ findings }, id) => findings.find(({ rule }) => rule === id).status;

describe.concurrent("a busy server", () => {
  test.for([429, 503])("is asked again when its %i says when", async (status, { expect }) => {
    let refusals = 0;
    const report = await checkThrough(
      ({ body, response }) =>
        body.includes("tools/list") &&
        refusals++ === 0 &&
        response.writeHead(status, { "retry-after": "0" }).end(),
      ["tools.call-result"],
    );
    expect([statusOf(report, "tools.call-result"), report.unfinished]).toEqual(["pass", []]);
  });

  test("does not pass if it never gave its list of tools", async ({ expect }) => {
    const report = await checkThrough(
      ({ body, response }) => body.includes("tools/list") && response.writeHead(429).end(),
      ["resources", "prompts"],
    );
    expect([broken(report), report.unfinished]).toEqual([[], ["a rate limit turned it away"]]);
  });
});

describe.concurrent("a server that fails at the level of HTTP", () => {
  test("by stopping on DELETE is blamed for the DELETE", async ({ expect }) => {
    const { findings } = await checkThrough(
      ({ method, proxy }) => method === "DELETE" && !proxy.close().closeAllConnections(),
      ["session.delete"],
    );
    const cases = findings.flatMap(({ violations }) => violations.map((one) => one.case));
    expect(cases).toEqual(["crash after DELETE"]);
  });

  test("by never answering a DELETE breaks a rule", async ({ expect }) => {
    const report = await checkThrough(
      ({ method }) => method === "DELETE",
      ["session.delete"],
      3000,
    );
    expect(statusOf(report, "session.delete")).toBe("fail");
  });

  test("by counting characters in Content-Length is told so", async ({ expect }) => {
    const { findings } = await checkThrough(
      ({ body, response }) => {
        if (!body.includes("tools/list")) return false;
        const result = { tools: [], _meta: { note: "é".repeat(9) } };
        const json = JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(body).id, result });
        const headers = { "content-type": "application/json", "content-length": json.length };
        return response.writeHead(200, headers).end(json);
      },
      ["tools.list-result"],
    );
    expect(findings.find(({ status }) => status === "fail").message).toContain("cut short");
  });
});

describe.concurrent("a client that stops after it has listed the tools", () => {
  const check = (ending) => {
    const source = `const post = (body) => fetch(process.argv[1], {
        method: "POST",
        headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...session },
        body: JSON.stringify({ jsonrpc: "2.0", ...body }),
      });
      const params = { protocolVersion: "2025-03-26", capabilities: {}, clientInfo: { name: "c", version: "1" } };
      let session;
      const opened = await post({ id: 1, method: "initialize", params });
      await opened.text();
      session = { "mcp-session-id": opened.headers.get("mcp-session-id") };
      await post({ method: "notifications/initialized" });
      await (await post({ id: 2, method: "tools/list" })).text();
      ${ending}`;
    const client = { command: process.execPath, args: ["--input-type=module", "-e", source] };
    return checkClient(client, { revision: "2025-03-26", parts: [] });
  };

  test("by crashing fails, with its error", async ({ expect }) => {
    const { findings } = await check('throw new TypeError("No such field");');
    expect(findings.find(({ rule }) => rule === "message.client-copes").message).toContain(
      "TypeError: No such field",
    );
  });

  test("by hanging leaves the check unfinished", async ({ expect }) => {
    expect((await check("setInterval(() => {}, 1000);")).unfinished).toEqual([
      expect.stringContaining("fell silent"),
    ]);
  });
});
