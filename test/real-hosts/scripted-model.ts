import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { ModelApi, OfferedTool } from "./model-apis.js";

/** What the model says once every call has its result. */
export const LAST_WORDS = "The script has ended.";

/** A call of the script. Its arguments may be made from the results so far. */
export type ScriptedCall = [tool: string, args: object | ((results: string[]) => object)];

/**
 * Starts a model on loopback that makes these calls, one in each turn. It finds each tool among
 * those that the host offers, and keeps the tools and the results of the latest request.
 */
export async function scriptedModel(api: ModelApi, calls: ScriptedCall[]) {
  const seen = { tools: [] as OfferedTool[], results: [] as string[] };

  function answer(request: unknown): object[] {
    seen.tools = api.tools(request);
    seen.results = api.results(request);
    const turn = seen.results.length;
    if (turn >= calls.length) return api.say(LAST_WORDS);
    const [wanted, given] = calls[turn]!;
    const args = typeof given === "function" ? given(seen.results) : given;
    const tool = seen.tools.find(({ name }) => name.endsWith(wanted));
    return tool ? api.call(`call_${turn}`, tool, args) : api.say(`There is no tool ${wanted}.`);
  }

  const server = createServer(async (request, response) => {
    if (!api.path.test(request.url!)) return void response.writeHead(404).end();
    const events = answer(await json(request));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    seen,
    close: () => server.close().closeAllConnections(),
  };
}
