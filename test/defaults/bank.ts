// A server whose tool stands between two writes until it is aborted, and then rolls back slowly.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { audit, Server } from "mcp-tenon";

export function bank(note, limits = {}) {
  const server = new Server({ name: "bank", version: "1", limits, onError: () => {} });
  const write = ({ outcome }) => sleep(20).then(() => note(`audit ${outcome}`));
  server.use(audit({ write }));
  async function transfer(_, { signal }) {
    note("debit");
    await once(signal, "abort");
    await sleep(200);
    note("rollback");
  }
  server.tool("transfer", {}, transfer);
  server.tool("transfer_task", { task: true }, transfer);
  server.tool("transfer_quickly", { timeoutMs: 1 }, transfer);
  server.tool("stuck", {}, () => (note("debit"), new Promise(() => {})));
  server.tool("statement", {}, ({ size }) => (note("printed"), "x".repeat(size)));
  return server;
}
