// The bridges that are compared, and how each is started. The flags come from each one's README.
import { join } from "node:path";
import { REVISION, type Era } from "../drivers/messages.js";
import { peerFile } from "./peers.js";

/** The client's transport, and then the server's. */
export type Direction = "stdio-http" | "http-stdio";

export const DIRECTIONS: Record<Direction, string> = {
  "stdio-http": "stdio client to HTTP server",
  "http-stdio": "HTTP client to stdio server",
};

export interface BridgeOptions {
  /** The folder of Tenon's build. */
  dist: string;
  /** The era that the server speaks. */
  serverEra: Era;
  /** Asks for the fastest set-up that carries a handshake client's calls, not the most capable. */
  fastest?: boolean;
}

/** A bridge gives the arguments with which Node starts it, for each direction that it has. */
export interface Bridge {
  name: string;
  /** The release to install. Tenon has none, as it is built from this checkout. */
  version?: string;
  "stdio-http"?(url: string, options: BridgeOptions): string[];
  "http-stdio"?(command: string[], port: number, options: BridgeOptions): string[];
}

// The floor answers in either era, so a measurement has to name the revision.
const gateway = ({ dist, fastest }: BridgeOptions): string[] => [
  ...[join(dist, "cli.js"), "gateway"],
  ...(fastest ? ["--revision", REVISION.handshake] : []),
];

export const TENON: Bridge = {
  name: "tenon",
  "stdio-http": (url, options) => [...gateway(options), "--url", url],
  "http-stdio": (command, port, options) => [
    ...gateway(options),
    ...["--port", String(port), "--", ...command],
  ],
};

const upstreamProtocol = ({ serverEra }: BridgeOptions): string =>
  serverEra === "stateless" ? "modern" : "legacy";

const shellWord = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export const PEERS: Bridge[] = [
  {
    name: "mcp-remote",
    version: "0.18.3",
    "stdio-http": (url, { serverEra }) => [
      ...[peerFile("node_modules/.bin/mcp-remote"), url],
      ...["--protocol", serverEra === "stateless" ? "auto" : "legacy"],
      ...["--transport", "http-only", "--allow-http", "--no-oauth", "--silent"],
    ],
  },
  {
    name: "mcp-proxy",
    version: "6.11.8",
    "stdio-http": (url, options) => [
      peerFile("mcp-proxy-stdio.mjs"),
      url,
      upstreamProtocol(options),
    ],
    "http-stdio": (command, port, options) => [
      peerFile("node_modules/.bin/mcp-proxy"),
      ...["--host", "127.0.0.1", "--port", String(port), "--server", "stream"],
      ...["--upstreamProtocol", upstreamProtocol(options)],
      ...(options.fastest ? ["--no-eventStore", "--no-modern"] : []),
      ...["--", ...command],
    ],
  },
  {
    name: "supergateway",
    version: "4.0.0",
    "stdio-http": (url) => [
      peerFile("node_modules/.bin/supergateway"),
      ...["--streamableHttp", url, "--logLevel", "none"],
    ],
    "http-stdio": (command, port) => [
      peerFile("node_modules/.bin/supergateway"),
      ...["--stdio", command.map(shellWord).join(" "), "--port", String(port)],
      ...["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"],
    ],
  },
];

export const BRIDGES = [TENON, ...PEERS];

export const directionsOf = (bridge: Bridge): Direction[] =>
  (Object.keys(DIRECTIONS) as Direction[]).filter((direction) => direction in bridge);
