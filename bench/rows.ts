// The rows of the table, and what Tenon is to reach in each.
import { DIRECTIONS, type Direction } from "./bridges/bridges.js";
import { bridgeCpu } from "./bridges/speed.js";
import type { Era } from "./drivers/messages.js";
import {
  clientCpu,
  coldStart,
  firstCall,
  growth,
  largeArgument,
  latencies,
  LATENCY,
  listCpu,
  realisticCpu,
  serverCpu,
  sessionHeap,
} from "./measurements.js";
import type { Measurement, Transport } from "./measurements.js";
import { median, percentile } from "./statistics.js";
import type { Feature } from "./subjects.js";

export interface Target {
  /** Tenon's figure is at most this many times that of subjects/floor.js. */
  floor?: number;
  /** The best Node peer's figure is at least this many times ours. */
  ahead?: number;
  /** Tenon's figure is at most this, in the row's unit. */
  most?: number;
}

export interface Row {
  name: string;
  title: string;
  unit: string;
  needs: Feature[];
  measurement: Measurement<number | number[]>;
  /**
   * Makes the figure from all that was sampled. By default it is the mean, since a median of short
   * rounds would leave out the full garbage collections.
   */
  summary?: (values: number[]) => number;
  target: Target;
  /** Only Tenon and the floor take part. */
  withoutPeers?: boolean;
  /** The SDKs of other languages take part too. */
  allLanguages?: boolean;
  /** The row counts towards the headline. */
  inHeadline?: boolean;
  /** The row compares bridges, which have a table of their own. */
  ofBridges?: boolean;
  /** How many samples to take, given the rounds that were asked for. */
  samples?: (rounds: number) => number;
}

const ERAS: Era[] = ["handshake", "stateless"];
const LABEL = { stdio: "stdio", http: "HTTP" };

const serverRows = (transport: Transport, target: Target): Row[] =>
  ERAS.map((era) => ({
    name: `${transport}-${era}`,
    title: `Server CPU per call, ${LABEL[transport]}, ${era}`,
    unit: "µs",
    needs: [transport, era],
    measurement: serverCpu(transport, era),
    target,
    allLanguages: true,
    inHeadline: true,
  }));

const realisticRow = (era: Era): Row => ({
  name: `realistic-${era}`,
  title: `Server CPU per realistic call, HTTP, ${era}`,
  unit: "µs",
  needs: ["http", era],
  measurement: realisticCpu(era),
  target: { ahead: 2 },
  allLanguages: true,
  inHeadline: true,
});

const latencyRow = (transport: Transport): Row => ({
  name: `latency-${transport}`,
  title: `p99 latency at ${LATENCY.perSecond} calls/s, ${LABEL[transport]}`,
  unit: "ms",
  needs: [transport, "handshake"],
  measurement: latencies(transport),
  summary: (values) => percentile(values, 99),
  target: {},
  allLanguages: true,
  samples: (rounds) => Math.ceil(rounds / 7),
});

const clientRows = (transport: Transport): Row[] =>
  ERAS.map((era) => ({
    name: `client-${transport}-${era}`,
    title: `Client CPU per call, ${LABEL[transport]}, ${era}`,
    unit: "µs",
    needs: ["client", era],
    measurement: clientCpu(transport, era),
    target: { ahead: 2 },
  }));

const spawnRow = (first: "list" | "call", what: string, target: Target): Row => ({
  name: `spawn-${first}`,
  title: `Spawn to first ${what}`,
  unit: "ms",
  needs: ["stdio"],
  measurement: coldStart(first),
  target,
  allLanguages: true,
  summary: median,
  samples: (rounds) => Math.ceil(0.6 * rounds),
});

const gatewayRow = (direction: Direction): Row => ({
  name: `gateway-${direction}`,
  title: `Bridge CPU per call, ${DIRECTIONS[direction]}`,
  unit: "µs",
  needs: [direction],
  measurement: bridgeCpu(direction),
  target: { ahead: 2.5 },
  ofBridges: true,
});

export const ROWS: Row[] = [
  ...serverRows("stdio", { floor: 1.6, ahead: 3 }),
  ...serverRows("http", { floor: 1.4, ahead: 2.5 }),
  ...ERAS.map(realisticRow),
  latencyRow("stdio"),
  latencyRow("http"),
  {
    name: "tools-growth",
    title: "Stateless HTTP call, 1,000 tools over 10",
    unit: "×",
    needs: ["http", "stateless"],
    measurement: growth(serverCpu("http", "stateless", 1000), serverCpu("http", "stateless", 10)),
    summary: median,
    target: { most: 1.2 },
    withoutPeers: true,
  },
  {
    name: "list",
    title: "Server CPU per `tools/list`, stdio",
    unit: "µs",
    needs: ["stdio"],
    measurement: listCpu,
    target: { floor: 2 },
  },
  spawnRow("list", "`tools/list`", { floor: 1.5, ahead: 1.5 }),
  spawnRow("call", "validated call", {}),
  {
    name: "first-call",
    title: "First validated call, 200 ms after the list",
    unit: "ms",
    needs: ["stdio"],
    measurement: firstCall,
    summary: median,
    samples: (rounds) => Math.ceil(0.6 * rounds),
    target: { ahead: 1 },
    allLanguages: true,
  },
  {
    name: "large",
    title: "CPU for a 32 MB argument",
    unit: "ms",
    needs: ["stdio"],
    measurement: largeArgument(32),
    target: { floor: 1.5 },
    // One sample takes some peers many seconds.
    samples: (rounds) => Math.ceil(rounds / 9),
  },
  {
    name: "size-growth",
    title: "CPU per byte, 32 MB over 8 MB",
    unit: "×",
    needs: ["stdio"],
    measurement: growth(largeArgument(32), largeArgument(8), 1 / 4),
    summary: median,
    samples: (rounds) => Math.ceil(rounds / 5),
    target: { most: 1.5 },
    withoutPeers: true,
  },
  {
    name: "session-heap",
    title: "Heap per idle session",
    unit: "kB",
    needs: ["sessions"],
    measurement: sessionHeap,
    target: { most: 2 },
    samples: () => 1,
  },
  ...clientRows("stdio"),
  ...clientRows("http"),
  gatewayRow("stdio-http"),
  gatewayRow("http-stdio"),
];
