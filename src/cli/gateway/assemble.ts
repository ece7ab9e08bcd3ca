// Puts a gateway together from its command line: a server, a proxy for each target, and the guards.
import type { RedisStore } from "../../cluster/redis.js";
import { readProxySettings, type ProxyEvent, type ProxySettings } from "../../gateway/options.js";
import { UpstreamProvider } from "../../gateway/provider.js";
import { proxyWith } from "../../gateway/mountable.js";
import { isOutOfRoom } from "../../gateway/upstream.js";
import { PinStore } from "../../host/pin-store.js";
import { revisionsToSpeak } from "../../inspector/pinned-revision.js";
import type { Limits } from "../../protocol/limits.js";
import { Server } from "../../server.js";
import type { Introduction } from "../../session/provider.js";
import type { ServerCall } from "../../session/server/call.js";
import { Redactor, secretsIn } from "../../transcript/redaction.js";
import { LineReader } from "../../transports/lines.js";
import { messageOf, quote } from "../../util/text.js";
import { VERSION } from "../../util/version.js";
import type { ResolvedTarget } from "../target.js";
import { parsePositive, type GatewayLine } from "./flags.js";
import { guardsOf } from "./guards.js";
import { gatewayLog, LONGEST_LOG_LINE } from "./log.js";
import { loginForUpstream } from "./login.js";
import { pinGuardFor } from "./pins.js";
import type { CallerRecording } from "./recording.js";
import { targetsOf, type NamedTarget } from "./targets.js";

/** How long `initialize` waits for the instructions of several servers. Hosts wait little longer. */
const INSTRUCTIONS_MS = 4000;
/** Calls that were piped in with stdin's end may have to wait for their upstream to start. */
const SHUTDOWN_MS = 3000;
/** How often a server asks is its own business, so this only ends a loop. */
const MOST_ROUNDS = 1000;

/** How one of the servers last fared. It is "idle" until a caller has needed it. */
export type ServerHealth = "idle" | "up" | "failed";

/** A gateway that is ready to be served. */
export interface Gateway {
  server: Server;
  recording: CallerRecording | undefined;
  health: ReadonlyMap<string, ServerHealth>;
  /** Ends every upstream. It rejects if the transcript is not whole. */
  close(): Promise<void>;
}

/** Gives the bearer token that callers must have, if there is one. */
export function tokenOf({ values }: GatewayLine): string | undefined {
  return values.token ?? process.env.TENON_GATEWAY_TOKEN;
}

function limitsOf({ values }: GatewayLine): Partial<Limits> {
  // The one caller on stdio is there for as long as the gateway is.
  const idle =
    parsePositive("idle", values.idle, /^\d+(\.\d+)?$/) ??
    (values.port === undefined ? Infinity : undefined);
  return {
    upstreams: parsePositive("max-upstreams", values["max-upstreams"]),
    upstreamIdleMs: idle && idle * 1000,
    rounds: MOST_ROUNDS,
    ...(values.port === undefined && { shutdownMs: SHUTDOWN_MS, requestTotalMs: Infinity }),
  };
}

async function storeOf(
  { values }: GatewayLine,
  log: (line: string) => void,
): Promise<RedisStore | undefined> {
  if (values.redis === undefined) return undefined;
  if (!process.env.TENON_GATEWAY_SECRET)
    throw new Error(
      "--redis needs TENON_GATEWAY_SECRET: 16 or more random characters, the same for each gateway.",
    );
  const { redisStore } = await import("../../cluster/redis.js");
  return redisStore({
    url: values.redis,
    prefix: "tenon-gateway:",
    onError: (error) => log(error.message),
  });
}

/** Tells a model of each server's instructions, and declares the extensions that any of them has. */
async function introduceAll(
  server: Server,
  providers: Map<string, UpstreamProvider>,
  call: ServerCall,
): Promise<Introduction> {
  const introducing = [...providers].map(async ([prefix, provider]) => {
    const said = await provider.introduce(call, INSTRUCTIONS_MS).catch((error: unknown) => {
      if (isOutOfRoom(error)) throw error;
    });
    const heading = `## The server ${prefix}, whose tools and prompts begin with ${prefix}__`;
    return {
      extensions: said?.capabilities.extensions,
      text: said?.instructions && `${heading}\n\n${said.instructions}`,
    };
  });
  const all = await Promise.all(introducing);
  const { info, provider } = server.state;
  const extensions = Object.assign(
    {},
    ...all.map((one) => one.extensions),
    provider.capabilities.extensions,
  );
  const instructions = all.flatMap(({ text }) => text || []).join("\n\n") || undefined;
  return { info, capabilities: { ...provider.capabilities, extensions }, instructions };
}

/** Builds the gateway. No upstream is started until a caller needs it. */
export async function assembleGateway(line: GatewayLine): Promise<Gateway> {
  const { values } = line;
  const targets = await targetsOf(line);
  const reachable = targets.flatMap(({ entry }) => (entry instanceof Error ? [] : entry.target));
  const given = reachable.flatMap((target) =>
    secretsIn("url" in target ? target.headers : target.env),
  );
  const secrets = [...given, tokenOf(line) ?? [], process.env.TENON_GATEWAY_SECRET ?? []].flat();
  const words = [
    ...reachable.map((target) => ("url" in target ? [target.url] : (target.args ?? []))),
    [values.redis ?? ""],
  ];
  const redactor = new Redactor(secrets);
  for (const one of words) redactor.command(one);
  const redact = (text: string): string => redactor.text(text);
  const write = gatewayLog(redact);
  const log = (text: string): void => write(`tenon: ${text}`);

  const health = new Map<string, ServerHealth>();
  const revisions = revisionsToSpeak(values.revision);
  const pins = values.pins === undefined ? undefined : await PinStore.open(values.pins);
  const approvals = new Set(values.approve);
  const guards = guardsOf(line, { log, redact });

  function settingsFor(
    { name }: NamedTarget,
    { target, toolPatterns }: ResolvedTarget,
  ): ProxySettings {
    const onEvent = ({ type, message }: ProxyEvent): void => {
      if (type === "start" || type === "failure")
        health.set(settings.name, type === "start" ? "up" : "failed");
      log(message);
    };
    const show = (text: string): void => write(name === undefined ? text : `[${name}] ${text}`);
    const stderr = new LineReader(LONGEST_LOG_LINE, { line: show, oversize: show });
    const onStderr = (text: string): void => stderr.push(Buffer.from(text));
    const own =
      "url" in target ? { ...target, auth: loginForUpstream(target) } : { ...target, onStderr };
    const settings = readProxySettings(
      { ...own, ...toolPatterns },
      { name, shared: values.shared, revisions, onEvent },
    );
    health.set(settings.name, "idle");
    return Object.assign(settings, {
      guard: pins && pinGuardFor(pins, settings.name, approvals, log),
    });
  }

  const limits = limitsOf(line);
  const store = await storeOf(line, log);
  const server = new Server({
    name: "tenon-gateway",
    version: VERSION,
    limits,
    store,
    secret: process.env.TENON_GATEWAY_SECRET || undefined,
    onError: (error, { reference, during }) =>
      log(`Error ${reference} in ${during}: ${messageOf(error)}`),
  });
  const providers = new Map<string, UpstreamProvider>();
  for (const target of targets) {
    const { name = "", prefix, entry } = target;
    if (entry instanceof Error) {
      health.set(name, "failed");
      log(`The server ${quote(name)} is left out. ${entry.message}`);
    } else if (prefix === undefined) {
      const provider = (server.state.provider = new UpstreamProvider(
        settingsFor(target, entry),
        server.node,
      ));
      providers.set("", provider);
    } else {
      const mounted = proxyWith(settingsFor(target, entry));
      server.mount(mounted, { prefix });
      if (prefix !== name) log(`The names of the server ${quote(name)} begin with ${prefix}__.`);
      providers.set(prefix, mounted.provider);
    }
  }
  if (providers.size === 0) throw new Error(`${values.config} has no server that can be used.`);
  if (!providers.has(""))
    server.state.provider.introduce = (call) => introduceAll(server, providers, call);
  if (values.search)
    server.state.middleware.push((await import("./search.js")).searchLayer(server.state));
  for (const guard of guards) server.use(guard);

  const recording =
    values.out === undefined
      ? undefined
      : (await import("./recording.js")).recordCallers(values.out, secrets, log);
  async function close(): Promise<void> {
    await Promise.all([...providers.values()].map(({ callers }) => callers.close()));
    await Promise.all([pins?.whenSaved(), store?.close()]);
    for (const unused of approvals)
      log(`--approve ${unused} has approved nothing, as no caller listed that definition.`);
    if (recording?.failure) throw recording.failure;
  }
  return { server, recording, health, close };
}
