import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Starts a mock model API on loopback, which gives these answers in turn and keeps the requests. */
export async function mockModelApi<Body>(answers: object[]) {
  const requests: Body[] = [];
  const server = createServer(async (request, response) => {
    const answer = answers[requests.push((await json(request)) as Body) - 1];
    response.writeHead(answer ? 200 : 400, { "content-type": "application/json" });
    response.end(JSON.stringify(answer ?? { error: { message: "The script has ended." } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

/** An assistant's message in Chat Completions. Each call is a name and its arguments as written. */
export function toolCallMessage(...calls: [string, string][]) {
  const tool_calls = calls.map(([name, args], index) => ({
    id: `call_${index}`,
    type: "function",
    function: { name, arguments: args },
  }));
  return { role: "assistant" as const, content: null, tool_calls };
}
