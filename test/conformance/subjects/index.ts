// Runs the checker on the model server and the model client.
import { fileURLToPath } from "node:url";
import { checkClient, checkServer } from "mcp-tenon/conformance";
import { RULES } from "../../../src/conformance/rules/index.js";
import { bundle } from "../bundle.js";
import { serveModel, TOKEN } from "./http.js";

export { CLIENT_FAULTS } from "./client-faults.js";
export { FAULTS } from "./faults/index.js";

const compiled = new Map();
const program = (name) => compiled.get(name) ?? fileURLToPath(new URL(name, import.meta.url));

/** Bundles the two programs, which then start faster. Returns a function that removes the bundles. */
export async function compileSubjects() {
  const bundles = await Promise.all(
    ["stdio.js", "client.js"].map(async (name) => {
      const made = await bundle(program(name));
      compiled.set(name, made.file);
      return made;
    }),
  );
  return async () => {
    compiled.clear();
    await Promise.all(bundles.map(({ remove }) => remove()));
  };
}

/** With this timeout, the checker takes the model's tools for quick ones even on a busy machine. */
export const LONG_TIMEOUT_MS = 40_000;

/** Returns a short timeout, except for a fault that shows only when a tool is called again. */
export const timeoutFor = ({ probes, timeoutMs }) =>
  timeoutMs ?? (probes.includes("tool calls") && probes.length > 1 ? LONG_TIMEOUT_MS : 5000);

/** The command that starts the model server. */
export const modelCommand = (revisions, fault) => ({
  command: process.execPath,
  args: [program("stdio.js"), revisions.join(), ...(fault?.name ? [fault.name] : [])],
});

/** The command that starts the model client. */
export const clientCommand = (revisions, fault) => ({
  command: process.execPath,
  args: [program("client.js"), revisions.join(), fault?.name ?? "none"],
});

export async function checkModelServer(transport, revisions, fault = {}, options = {}) {
  const all = { calls: fault.calls, ...options };
  if (transport === "stdio") return checkServer(modelCommand(revisions, fault), all);
  const { origin, close } = await serveModel(revisions, fault);
  const headers = fault.protected ? { Authorization: `Bearer ${TOKEN}` } : {};
  const url = origin + (transport === "sse" ? "/sse" : "/mcp");
  return checkServer({ url, headers }, all).finally(close);
}

export function checkModelClient(transport, revisions, fault = {}, options = {}) {
  return checkClient(clientCommand(revisions, fault), { transport, ...options });
}

/** Every transport and revision in which a fault breaks its rule, the cheapest to run first. */
export function settingsOf(fault) {
  const revisions = fault.in ?? RULES.find(({ id }) => id === fault.rule).revisions;
  return (fault.over ?? ["http", "stdio"]).flatMap((transport) =>
    revisions.toReversed().map((revision) => ({
      transport,
      revision,
      speaks: fault.speaks ?? [revision],
      // A client of several revisions usually has to meet a server of each.
      pinned: fault.speaks && !fault.pinned ? undefined : revision,
    })),
  );
}

/** The rules that a report has as broken. */
export const broken = ({ findings }) => [
  ...new Set(findings.filter(({ status }) => status === "fail").map(({ rule }) => rule)),
];
