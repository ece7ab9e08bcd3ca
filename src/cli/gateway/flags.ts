// The flags of `tenon gateway`. A flag that would do nothing is refused, as it may be meant to guard.
import { fstatSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { printableLine } from "../../util/text.js";
import type { CommandLine } from "../command-line.js";

const text = { type: "string" } as const;
const texts = { type: "string", multiple: true } as const;
const flag = { type: "boolean" } as const;

const HTTP_FLAGS = {
  host: text,
  token: text,
  issuer: text,
  resource: text,
  scope: texts,
  "no-auth": flag,
  "allowed-host": texts,
  "allowed-origin": texts,
  redis: text,
};

/** The command's own flags. */
export const GATEWAY_FLAGS = {
  port: text,
  shared: flag,
  "max-upstreams": text,
  idle: text,
  search: flag,
  allow: texts,
  pins: text,
  approve: texts,
  audit: text,
  "rate-limit": text,
  mask: texts,
  out: text,
  ...HTTP_FLAGS,
};

/** A command line of `tenon gateway`. */
export type GatewayLine = CommandLine<typeof GATEWAY_FLAGS>;

/** Gives what tells one file from another, under whichever path it is named. */
function identityOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.dev} ${stats.ino}` : resolve(path);
}

/** Throws if a file would be written for two purposes, or would get into the messages on stdout. */
function validateFiles({ values }: GatewayLine): void {
  const { dev, ino } = fstatSync(process.stdout.fd);
  const uses = new Map(
    values.port === undefined ? [[`${dev} ${ino}`, "the gateway's stdout"]] : [],
  );
  for (const name of ["config", "pins", "audit", "out"] as const) {
    const path = values[name];
    if (path === undefined) continue;
    const other = uses.get(identityOf(path));
    if (other) throw new Error(`--${name} names the same file as ${other}.`);
    uses.set(identityOf(path), `--${name}`);
  }
}

/** Throws if flags do not go together. */
export function validateGatewayFlags(line: GatewayLine): void {
  const { values, positionals } = line;
  if (positionals.length > 0)
    throw new Error("Put -- before the server's command, or --url before its URL.");
  const stray = Object.keys(HTTP_FLAGS).find((name) => name in values);
  if (stray && values.port === undefined) throw new Error(`--${stray} goes with --port.`);
  if (values.approve && values.pins === undefined)
    throw new Error("--approve goes with --pins FILE.");
  const empty = Object.entries(values).find(([, value]) => [value].flat().includes(""));
  if (empty) throw new Error(`--${empty[0]} is empty. Is its environment variable set?`);
  validateFiles(line);
}

/** Gives the names of a flag that may be repeated, and may also list them with commas. */
export function namesIn(values: string[] | undefined): string[] {
  return (values ?? []).flatMap((value) => value.match(/[^\s,]+/g) ?? value);
}

/** Parses a flag that takes a number above zero. */
export function parsePositive(
  name: string,
  value: string | undefined,
  form = /^\d+$/,
): number | undefined {
  if (value === undefined) return undefined;
  if (form.test(value) && Number(value) > 0) return Number(value);
  throw new Error(`--${name} takes a number above zero, not "${printableLine(value)}".`);
}

/** Parses `--rate-limit`. */
export function parseRate(value: string): { limit: number; windowMs: number } {
  const [, limit, seconds = "60"] = /^([1-9]\d{0,9})(?:\/([1-9]\d{0,6})s?)?$/.exec(value) ?? [];
  if (limit) return { limit: Number(limit), windowMs: Number(seconds) * 1000 };
  throw new Error(
    `--rate-limit takes calls a minute, such as 60, or CALLS/SECONDS, not "${printableLine(value)}".`,
  );
}
