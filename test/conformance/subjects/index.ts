// Runs the checker on the model server and the model client.
import { fileURLToPath } from "node:url";
import { checkClient, checkServer } from "mcp-tenon/conformance";
import { RULES } from "../../../src/conformance/rules/index.js";
import { serveModel, TOKEN } from "./http.js";

export { CLIENT_FAULTS } from "./client-faults.js";
export { FAULTS } from "./faults/index.js";

const program = (name) => fileURLToPath(new URL(name, import.meta.url));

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
