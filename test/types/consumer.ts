// A library that exports what it gets from Tenon, and leaves every type to be inferred.
// built-types.slow.test.ts compiles it against the built package, with `declaration: true`.
import { audit, Client, ClientError, fetchHandler, httpTransport } from "mcp-tenon";
import { memoryTransport, rateLimit, RpcError, Server } from "mcp-tenon";
import type * as tenon from "mcp-tenon";
import { AuthError, clientCredentials, fileStore, protect, userLogin } from "mcp-tenon/auth";
import { checkClient, checkServer, judge, readTranscript } from "mcp-tenon/conformance";
import { Host, readConfig } from "mcp-tenon/host";
import { decode } from "mcp-tenon/jsonrpc";
import { connect, nodeHandler, recordTraffic, serveHttp, serveStdio } from "mcp-tenon/node";
import { redisStore } from "mcp-tenon/redis";

export interface Locals {
  tenant: string;
}
const info = { name: "library", version: "1.0.0" };
export const schema = {
  type: "object",
  properties: { m: { type: "number" } },
  required: ["m"],
} as const;

export const plain = new Server(info);
export const server = new Server<Locals>(info);
export const tool = server.tool("t", { inputSchema: schema, outputSchema: schema }, (args) => args);
export const prompt = server.prompt("p", { arguments: schema }, ({ m }) => m.toFixed());
export const mounted = server.mount(plain);
export const addTool = server.tool.bind(server);
export const addPrompt = server.prompt.bind(server);
export const addResource = server.resource.bind(server);
export const addMethod = server.method.bind(server);
// @ts-expect-error The built types check a result too.
server.tool("t", { outputSchema: schema }, () => ({ m: "wrong" }));

export const toolHandler = ((args, context) => ({ ...args, context })) satisfies tenon.ToolHandler<
  typeof schema,
  Locals
>;
export const resourceHandler = ((variables, context) => ({
  variables,
  context,
})) satisfies tenon.ResourceHandler<"a://{b}{/c*}">;
export const promptHandler = ((args) => String(args.m)) satisfies tenon.PromptHandler<
  typeof schema
>;
export const defineTool = <Input extends tenon.Schema, Output extends tenon.Schema>(
  options: tenon.ToolOptions<Input, Locals, Output>,
  handler: tenon.ToolHandler<Input, Locals, Output>,
) => ({ ...options, handler, registration: server.tool("t", options, handler) });
export const definePrompt = <Args extends tenon.Schema>(
  options: tenon.PromptOptions<Args, Locals>,
  handler: tenon.PromptHandler<Args, Locals>,
) => ({ ...options, handler, registration: server.prompt("p", options, handler) });

export const useContext = async (context: tenon.Context<Locals>) => ({
  ...context,
  elicit: context.elicit,
  answer: await context.elicit("a", { message: "?", requestedSchema: schema }),
  content: (await context.sample("b", { messages: [], maxTokens: 1 })).content,
  roots: await context.roots("c"),
});
export const middleware = [audit({ write: () => {} }), rateLimit({ limit: 1, windowMs: 1 })];
export const useRequest = (request: tenon.ServerRequest<Locals>) => ({ ...request });

/** Makes the compiler write out the type of each member, as it does for one that is exported. */
declare function members<Value>(value: Value): { [Key in keyof Value]: Value[Key] };
/** Does the same for each parameter of a function. */
declare function parameters<Given extends unknown[]>(
  of: (...given: Given) => unknown,
): { [At in keyof Given]: { [Key in keyof Given[At] & string]: Given[At][Key] } };

export const binding = members(server.bind());
export const connection = members(server.accept({ send: () => true, end: () => true }));
export const transports = [memoryTransport(server), httpTransport({ url: "http://localhost" })];
export const handlers = { web: fetchHandler(server), node: nodeHandler(server) };
export const listening = members(await serveHttp(server));
export const stdio = serveStdio(server);
export const client = await Client.connect(memoryTransport(server));
export const clientMembers = members(client);
export const result = members(await client.callTool("t"));
export const blocks = result.content.map((block) => ({ ...block }));
export const listed = {
  tools: (await client.listTools()).map(members),
  prompts: (await client.listPrompts()).map(members),
  resources: (await client.listResources()).map(members),
  messages: (await client.getPrompt("p")).messages.map(members),
  task: members(await client.getTask("id")),
};
export const errors = (error: unknown) =>
  error instanceof ClientError || error instanceof RpcError || error instanceof AuthError
    ? members(error)
    : undefined;

export const config = members(await readConfig("mcp.json"));
export const host = await Host.start({ servers: config, approve: () => true });
export const hosted = {
  ...members(host),
  status: host.status().map(members),
  tools: await host.tools(),
  withheld: (await host.withheld()).map(members),
  resources: await host.resources(),
  anthropic: await host.toolsFor("anthropic"),
  openai: await host.toolsFor("openai"),
  gemini: await host.toolsFor("gemini"),
  answers: await host.runToolCalls("anthropic", { content: [] }),
};
export const protection = members(protect({ verify: () => undefined }));
export const credentials = { clientCredentials, userLogin };
export const logins = members(fileStore("logins.json"));
export const store = members(await redisStore({ url: "redis://localhost" }));
export const decoded = [decode("{}")].flat().map(members);
export const transcript = members(readTranscript(""));
export const report = members(await checkServer({ command: "node" }));
export const findings = report.findings.map(members);

export const options = {
  server: members(info as tenon.ServerOptions),
  client: members({} as tenon.ClientOptions),
  http: members({} as tenon.HttpOptions),
  resource: members({} as tenon.ResourceOptions),
  connect: parameters(connect),
  record: parameters(recordTraffic),
  protect: parameters(protect),
  userLogin: parameters(userLogin),
  host: parameters(Host.start),
  checkServer: parameters(checkServer),
  checkClient: parameters(checkClient),
  judge: parameters(judge),
};
