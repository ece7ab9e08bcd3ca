import { Server } from "mcp-tenon";
import { redisStore } from "mcp-tenon/redis";
import { expect, it } from "vitest";
import { memoryStore } from "../../../src/cluster/memory.js";

it.each([
  undefined,
  "",
  "host:6379",
  "http://:hunter2@127.0.0.1",
  "redis://:hunter2@127.0.0.1/x",
  "redis://:hunter2%@127.0.0.1:0",
])("refuses the url %j without repeating it", async (url) => {
  const error = await redisStore({ url: url as string }).catch((thrown) => thrown);
  expect(error.message).toMatch(/needs a url like "redis:/);
  expect(error.message).not.toContain("hunter2");
});

it("refuses an option that it does not have", async () => {
  const options = { url: "redis://127.0.0.1:0", keyPrefix: "desk:" };
  await expect(redisStore(options)).rejects.toThrow(
    'no option "keyPrefix". Did you mean "prefix"?',
  );
});

it.each([
  [{ host: "127.0.0.1", port: 0 }, 'no option "host". It belongs in the url'],
  [{ uri: "redis://127.0.0.1:0" }, 'no option "uri". Did you mean "url"?'],
  [{ url: "redis://127.0.0.1:0", secret: "s" }, "It belongs in new Server"],
])("says where %j goes, before it asks for a url", async (options, message) => {
  await expect(redisStore(options as never)).rejects.toThrow(message);
});

it.each([0, NaN, Infinity])("refuses a timeout of %d", async (timeoutMs) => {
  await expect(redisStore({ url: "redis://127.0.0.1:0", timeoutMs })).rejects.toThrow(/timeoutMs/);
});

it.each([undefined, "", []])("refuses a shared store with the secret %j", (secret) => {
  const store = { ...memoryStore(), shared: true };
  expect(() => new Server({ name: "s", version: "1", store, secret })).toThrow(/needs a secret/);
});
