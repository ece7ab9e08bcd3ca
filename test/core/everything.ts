// A server that uses every feature. Run as a program, it serves stdio.
import { setTimeout as sleep } from "node:timers/promises";
import { Server, ToolError } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

export function everything(options = {}) {
  const icons = [{ src: "https://example.com/i.png", mimeType: "image/png", sizes: ["48x48"] }];
  const described = { title: "Title", description: "Words.", icons };
  const server = new Server({
    name: "everything",
    version: "1",
    ...described,
    instructions: "Hi.",
    ...options,
  });
  const blocks = [
    { type: "text", text: "Text.", annotations: { audience: ["user"], priority: 1 } },
    { type: "image", data: "AAAA", mimeType: "image/png" },
    { type: "audio", data: "AAAA", mimeType: "audio/wav" },
    { type: "resource_link", uri: "x://text", name: "text" },
    { type: "resource", resource: { uri: "x://text", text: "Text." } },
  ];
  const number = { type: "number" };
  const object = (properties) => ({ type: "object", properties });

  server.tool(
    "add",
    {
      ...described,
      inputSchema: { ...object({ a: number, b: number, note: true }), required: ["a", "b"] },
      outputSchema: object({ sum: number }),
      annotations: { readOnlyHint: true },
    },
    ({ a, b }) => ({ sum: a + b }),
  );
  const kinds = { s: { type: "string" }, n: number, b: { type: "boolean" }, o: { type: "object" } };
  server.tool(
    "echo",
    { inputSchema: object({ ...kinds, list: { type: "array", items: number } }) },
    (args) => args,
  );
  server.tool("array", { outputSchema: { type: "array" } }, () => [1, 2]);
  server.tool("blocks", {}, () => ({ content: blocks }));
  server.tool("fail", {}, () => Promise.reject(new ToolError("It failed.")));
  server.tool("count", { task: true }, async (_, { progress, log }) => {
    for (const n of [1, 2, 3]) progress(n, 3, `step ${n}`);
    log("info", { counted: 3 }, "counter");
    return "counted";
  });
  server.tool("steps", {}, (_, { progress }) => [1, 2, 3].map((n) => (progress(n, 3), n)).join());

  let onStopped;
  const stopped = new Promise((resolve) => (onStopped = resolve));
  server.tool("wait", {}, (_, { signal, progress }) => {
    signal.addEventListener("abort", () => onStopped("stopped"));
    progress(0);
    return stopped;
  });
  server.tool("stopped", {}, () => stopped);

  server.tool("two_questions", {}, async (_, { elicit }) => {
    const ask = (name, field) =>
      elicit(name, { message: `Your ${name}?`, requestedSchema: object({ [name]: field }) });
    const first = await ask("size", { type: "string", oneOf: [{ const: "s", title: "Small" }] });
    const second = await ask("age", { type: "integer", minimum: 0 });
    return `${first.content?.size ?? first.action} ${second.content?.age ?? second.action}`;
  });
  server.tool("ask_model", {}, async (_, { sample, roots }) => {
    const messages = [{ role: "user", content: blocks.slice(0, 3) }];
    const { content } = await sample("model", { messages, maxTokens: 9 });
    return `${content.text} ${(await roots("roots"))[0].uri}`;
  });
  server.tool("ask_more", {}, (_, { sample, elicit }) =>
    Promise.all([
      sample("tools", {
        messages: [],
        maxTokens: 9,
        tools: [{ name: "t", inputSchema: object({}) }],
      }),
      elicit("page", { mode: "url", message: "Sign in.", url: "https://example.com/" }),
    ]),
  );
  server.tool("change", {}, () => {
    for (const list of ["tools", "prompts", "resources"]) server.listChanged(list);
    server.resourceUpdated("x://text");
    return "changed";
  });

  server.resource("x://text", { name: "text", ...described, size: 5 }, () => "Text.");
  server.resource(
    "x://bytes/{n}",
    { ...described, complete: { n: ["1"] } },
    () => new Uint8Array(3),
  );
  server.prompt("greet", { ...described, arguments: [{ name: "who", title: "Who" }] }, ({ who }) =>
    [{ type: "text", text: `Hello ${who}` }, ...blocks].map((content) => ({
      role: "user",
      content,
    })),
  );
  return server;
}

if (process.argv[1] === import.meta.filename) {
  const server = everything(JSON.parse(process.argv[2] ?? "{}"));
  server.tool("noisy", {}, () => {
    console.log("from console.log");
    process.stdout.write("from stdout.write\n");
    return "quiet";
  });
  server.tool("staggered", {}, async (_, { roots }) => {
    const ask = async (key) => (await roots(key)).length;
    const [first, second] = [ask("first"), ask("second")];
    return `${await second} ${await first}`;
  });
  server.tool("stray_rejection", {}, () => void Promise.reject(new Error("nobody caught this")));
  server.tool("sleep", {}, ({ ms }) => sleep(Number(ms), "slept"));
  server.tool("env", {}, () => ({ ...process.env, pid: process.pid }));
  server.tool("crash", {}, () => {
    console.error("the last words");
    process.exit(7);
  });
  setInterval(() => {}, 1000);
  await serveStdio(server, { onClose: () => console.error("cleaned up") });
}
