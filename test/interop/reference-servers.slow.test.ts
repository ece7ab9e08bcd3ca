import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder, scriptOf, tenon, testEverything } from "./reference.js";

test("tenon list and tenon call work on server-filesystem", async () => {
  const folder = scratchFolder();
  const file = join(folder, "order.txt");
  const target = ["--", process.execPath, scriptOf("filesystem"), folder];
  const [listed, written, missing] = await Promise.all([
    tenon("list", ...target),
    tenon("call", "write_file", `path=${file}`, "content=007", ...target),
    tenon("call", "read_text_file", `path=${join(folder, "none")}`, "head=1", ...target),
  ]);
  expect(listed).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("write_file(path: string, content: string)"),
  });
  expect(written).toMatchObject({ code: 0 });
  expect(readFileSync(file, "utf8")).toBe("007");
  expect(missing).toMatchObject({ code: 1, stdout: expect.stringContaining("ENOENT") });
});

test("tenon list and tenon call work on server-memory", async () => {
  const file = join(scratchFolder(), "memory.jsonl");
  const target = [
    "--json",
    "--env",
    `MEMORY_FILE_PATH=${file}`,
    "--",
    process.execPath,
    scriptOf("memory"),
  ];
  const entities = [{ name: "soup", entityType: "dish", observations: ["hot"] }];
  const [listed, created] = await Promise.all([
    tenon("list", ...target),
    tenon("call", "create_entities", `entities=${JSON.stringify(entities)}`, ...target),
  ]);
  expect(JSON.parse(listed.stdout).tools.map(({ name }) => name)).toContain("open_nodes");
  expect(created).toMatchObject({ code: 0 });
  const opened = await tenon("call", "open_nodes", "names=soup", "names=stew", ...target);
  expect(JSON.parse(opened.stdout).structuredContent.entities).toEqual(entities);
  expect(readFileSync(file, "utf8")).toContain("soup");
});

describe("server-everything over stdio", () => {
  testEverything(() => ({ command: process.execPath, args: [scriptOf("everything"), "stdio"] }));
});
