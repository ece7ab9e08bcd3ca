import { readFileSync } from "node:fs";
import { Server } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { builtCli, node } from "../inspector/support.js";
import { listingOf, named, nested, object, serveListings, taking, tool } from "./support.js";

const tenon = builtCli();
const LONG_NAME = "example-company-internal-knowledge-base-mcp-server";
const servers = await serveListings({
  shop: listingOf([
    tool({
      name: "search",
      description: "Searches the catalogue.",
      inputSchema: object({ tags: { type: "array" } }),
    }),
    tool({ name: "orders.get", description: "Looks an order up." }),
  ]),
  paged: listingOf(named("ok"), [{ inputSchema: object() }, taking({ type: "array" })]),
  stateless: { ...listingOf(named("ok")), statelessOnly: "http" },
  [LONG_NAME]: listingOf(named("search_documents_by_tag", "search_documents_by_day")),
  long: listingOf(named("x".repeat(60))),
  deep: listingOf([tool({ inputSchema: nested(600) })]),
});
afterAll(servers.close);

const lint = (server: string, ...flags: string[]) =>
  tenon.run(["lint", ...flags, "--url", servers.urlOf(server)]);

test("the manual's example is real", async () => {
  const { code, stdout } = await lint("shop", "--host", "codex", "--host", "vscode");
  expect(code).toBe(1);
  expect(readFileSync("docs/lint.md", "utf8")).toContain(stdout);
});

test("--json reports a tool that the client would drop, on any page, and nothing is called", async () => {
  const { code, stdout } = await lint("paged", "--json");
  expect(code).toBe(1);
  const { findings } = JSON.parse(stdout);
  expect(findings).toContainEqual(
    expect.objectContaining({ rule: "tool-shape", path: "/name", hosts: ["codex"] }),
  );
  for (const finding of findings)
    expect(Object.keys(finding).slice(0, 5)).toEqual([
      "rule",
      "tool",
      "hosts",
      "message",
      "source",
    ]);
  expect(servers.methods).not.toContain("tools/call");
});

test("warnings alone give 0, and --name sets the prefix", async () => {
  expect((await lint("shop", "--host", "cursor")).code).toBe(0);
  expect((await lint("shop", "--host", "cursor", "--name", "x".repeat(55))).code).toBe(1);
  expect(await lint("shop", "--host", "codex")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("0 errors and 2 warnings"),
  });
});

test("a name that is too long only after the guessed prefix is a warning", async () => {
  expect(await lint(LONG_NAME)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("may have a shorter name"),
  });
  expect((await lint(LONG_NAME, "--name", LONG_NAME)).code).toBe(1);
  expect((await lint("long")).code).toBe(1);
});

test("a server with no handshake is rejected by the hosts that need one", async () => {
  const { findings } = JSON.parse((await lint("stateless", "--json")).stdout);
  expect(findings.map(({ rule, hosts }) => `${rule} ${hosts}`)).toEqual(
    ["gemini", "codex", "opencode"].map((host) => `stateless-only ${host}`),
  );
});

test("a server of both eras is judged by what it lists after the handshake", async () => {
  const server = new Server({ name: "both", version: "1" });
  server.tool(
    "list",
    { description: "Lists.", outputSchema: { type: "array", items: {} } },
    () => [],
  );
  server.mount(supportDesk(), { prefix: "desk" });
  const { url, close } = await serveHttp(server, { port: 0 });
  onTestFinished(() => close());
  expect((await tenon.run(["lint", "--url", url])).stdout).toContain("0 errors and 0 warnings");
  expect((await tenon.run(["lint", "--revision", "2026-07-28", "--url", url])).stdout).toContain(
    "error root-type",
  );
});

test.each([
  [["--host", "curser", ...node("")], 'Did you mean "cursor"?'],
  [["node", "server.js"], "after two dashes"],
  [[], "No target"],
  [node("process.exit(3)"), "3"],
  [["--url", servers.urlOf("deep")], "depth limit of 1000"],
])("case %# cannot run", async (args, cause) => {
  expect(await tenon.run(["lint", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});
