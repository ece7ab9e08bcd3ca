import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { APPS_CAPABILITIES } from "mcp-tenon/apps";
import { listSkills, loadSkill } from "mcp-tenon/skills";
import { expect, test } from "vitest";
import { useCommand } from "../gateway/command.js";
import { clientAt, HANDSHAKE, namesOf, textOf } from "./support.js";

const { argsOf, config, file, overHttp } = useCommand();
const run = (file) => ({ command: process.execPath, args: ["--import", "tsx", file] });
const DESK = run("test/extensions/skills-desk.ts");
const HEALTH = run("examples/health-monitor.ts");

async function list(...args) {
  const [cli] = argsOf([]);
  return (await promisify(execFile)(process.execPath, [cli, "list", ...args])).stdout;
}

test("tenon list shows skills in place of their files, and the link to a view", async () => {
  const text = await list("--config", config({ desk: DESK, health: HEALTH }));
  expect(text).toContain("Skills (2)\n  triage-ticket skill://triage-ticket/SKILL.md (3 files)\n");
  expect(text).toContain("Give a support ticket a priority");
  expect(text).not.toContain("priorities.md");
  expect(text).toContain("show_health() view: ui://health-monitor/show_health");
  expect(text).toContain("sample_health() (not for the model)");
  const { skills, resources } = JSON.parse(await list("--json", "--", DESK.command, ...DESK.args));
  expect(skills.map(({ frontmatter }) => frontmatter.name)).toEqual([
    "triage-ticket",
    "write-release-notes",
  ]);
  expect(resources).toHaveLength(4);
});

test("tenon gateway passes skills on, and guards a view's call by the tool's real name", async () => {
  const servers = config({ desk: DESK, health: HEALTH });
  const { url } = await overHttp(["--config", servers, "--allow", "health__s*_health"]);
  const client = await clientAt({ url }, HANDSHAKE, { capabilities: APPS_CAPABILITIES });
  const skill = await loadSkill(client, (await listSkills(client))[0]);
  expect(await skill.readText("references/priorities.md")).toContain("urgent");
  expect((await client.callTool("sample_health")).structuredContent).toHaveProperty("cpu");
  await expect(client.callTool("cpu_usage")).rejects.toThrow("Unknown tool");
});

test("with --search, a model reaches a tool that is only for views by neither of its names", async () => {
  const { url } = await overHttp(["--config", config({ health: HEALTH }), "--search"]);
  const client = await clientAt({ url }, HANDSHAKE, { capabilities: APPS_CAPABILITIES });
  expect(namesOf(await client.listTools())).toEqual(["find_tools", "call_tool"]);
  const call = (name) => client.callTool("call_tool", { name }).then(textOf, String);
  expect(await call("health__show_health")).toContain("busyPercent");
  for (const name of ["health__sample_health", "sample_health", "sample_health"])
    expect(await call(name)).toContain("Unknown tool");
});

test("tenon diff finds a tool that views have lost, and ignores what a gateway adds for hosts", async () => {
  const [cli, ...gateway] = argsOf(["--config", config({ health: HEALTH })]);
  const old = JSON.parse(await list("--json", "--", process.execPath, cli, ...gateway));
  expect(namesOf(old.tools).filter((name) => name.includes("sample"))).toEqual([
    "health__sample_health",
  ]);
  expect(JSON.stringify(old)).not.toContain("mcp-tenon/origin");
  const narrowed = { ...old.tools[0], _meta: { ui: { visibility: ["model"] } } };
  const now = { ...old, tools: [narrowed, ...old.tools.slice(1, -1)] };
  const files = [old, now].map((listing) => file(JSON.stringify(listing)));
  const failure = await promisify(execFile)(process.execPath, [
    cli,
    "diff",
    "--json",
    ...files,
  ]).catch((error) => error);
  const breaking = JSON.parse(failure.stdout).changes.filter(
    ({ verdict }) => verdict === "breaking",
  );
  expect(breaking.map(({ message }) => message)).toEqual([
    expect.stringMatching(/cpu_usage.*no longer lets views call/),
    expect.stringMatching(/sample_health.*removed/),
  ]);
});
