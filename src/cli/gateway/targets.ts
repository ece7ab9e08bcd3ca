// The servers behind a gateway, as its command line names them.
import { realpathSync } from "node:fs";
import { sha256 } from "../../host/names.js";
import { quote } from "../../util/text.js";
import { resolveTarget } from "../command-line.js";
import type { ResolvedTarget } from "../target.js";
import type { GatewayLine } from "./flags.js";

/** Lists the configurations that the gateways above this process serve. */
const SERVED = "TENON_GATEWAY_SERVING";

/** One server behind the gateway. */
export interface NamedTarget {
  /** It is absent for a bare command or URL. */
  name: string | undefined;
  /** It is absent if this is the only server, which then keeps its own names. */
  prefix: string | undefined;
  entry: ResolvedTarget | Error;
}

/**
 * Makes a prefix of a name. It has no `__` and does not end in `_`, so a name splits in one way. A
 * name that loses more than its spaces gets a digest, so that it does not pass to another server.
 */
function prefixFor(name: string, names: readonly string[]): string {
  const plain = name.replace(/[^A-Za-z0-9.-]+/g, "_").replace(/_$/, "");
  const isKept = plain === name.replaceAll(" ", "_") && (plain === name || !names.includes(plain));
  return plain && isKept ? plain : `${plain || "server"}-${sha256(name).slice(0, 6)}`;
}

async function readTargets(line: GatewayLine): Promise<NamedTarget[]> {
  const { config, server, workspace, url, env, header } = line.values;
  if (config === undefined || server !== undefined || url !== undefined || line.command.length > 0)
    return [{ name: server, prefix: undefined, entry: await resolveTarget(line) }];
  if (env ?? header)
    throw new Error("--env and --header go with one server. Put them in its entry.");
  const { targetsFromConfig } = await import("../config.js");
  const entries = Object.entries(await targetsFromConfig(config, workspace));
  if (entries.length === 0) throw new Error(`${config} has no server that is enabled.`);
  const names = entries.map(([name]) => name);
  return entries.map(([name, entry]) => ({ name, prefix: prefixFor(name, names), entry }));
}

/**
 * Gives the servers. A host's file may well have this very gateway among them, so each child is told
 * which files are being served, and a gateway refuses to start itself.
 */
export async function targetsOf(line: GatewayLine): Promise<NamedTarget[]> {
  const targets = await readTargets(line);
  const { config, server } = line.values;
  const above = process.env[SERVED]?.split(",") ?? [];
  const own =
    config === undefined ? [] : [sha256(`${realpathSync(config)} ${server}`).slice(0, 16)];
  if (own.some((one) => above.includes(one)))
    throw new Error(
      `This gateway is itself a server of ${quote(config)}. Give it a file of its own.`,
    );
  const served = [...above, ...own].join(",");
  for (const { entry } of targets)
    if (served && !(entry instanceof Error) && "command" in entry.target)
      entry.target.env = { ...entry.target.env, [SERVED]: served };
  return targets;
}
