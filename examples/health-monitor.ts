// This machine's CPU, memory and disk, as tools, as a resource that clients can subscribe to, and as
// a live chart in hosts that show views.
import { readFile, statfs } from "node:fs/promises";
import { cpus, freemem, totalmem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Server, ToolError } from "mcp-tenon";
import { view } from "mcp-tenon/apps";
import { serveStdio } from "mcp-tenon/node";

const percent = (part: number, whole: number) => Math.round((1000 * part) / (whole || 1)) / 10;

function cpuTimes() {
  const times = cpus().map((cpu) => cpu.times);
  const all = times.flatMap((time) => Object.values(time)).reduce((sum, ms) => sum + ms, 0);
  return { all, idle: times.reduce((sum, time) => sum + time.idle, 0) };
}

async function cpuUsage(ms: number, signal?: AbortSignal) {
  const before = cpuTimes();
  await sleep(ms, undefined, { signal });
  const after = cpuTimes();
  const all = after.all - before.all;
  return { cores: cpus().length, busyPercent: percent(all - (after.idle - before.idle), all) };
}

async function diskUsage(path: string) {
  const { blocks, bfree, bavail, bsize } = await statfs(path).catch((error) => {
    throw new ToolError(`Cannot read the disk at ${path}: ${error.code}.`);
  });
  const usedPercent = percent(blocks - bfree, blocks - bfree + bavail);
  return { path, totalBytes: blocks * bsize, freeBytes: bavail * bsize, usedPercent };
}

const server = new Server({ name: "health-monitor", version: "1.0.0" });

server.tool(
  "cpu_usage",
  {
    description: "Measure how busy the processors are.",
    inputSchema: {
      type: "object",
      properties: { ms: { type: "integer", minimum: 50, maximum: 10_000, default: 250 } },
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  ({ ms }, { signal }) => cpuUsage(ms, signal),
);

server.tool(
  "disk_usage",
  {
    description: "Say how full the disk that holds a path is.",
    inputSchema: { type: "object", properties: { path: { type: "string", default: "." } } },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  ({ path }) => diskUsage(path),
);

async function snapshot() {
  const [cpu, disk] = await Promise.all([cpuUsage(250), diskUsage(".")]);
  const memory = { usedPercent: percent(totalmem() - freemem(), totalmem()) };
  return { time: new Date().toISOString(), cpu, memory, disk };
}

const chart = view({
  html: await readFile(new URL("health-chart.html", import.meta.url), "utf8"),
  prefersBorder: true,
});

server.tool(
  "show_health",
  {
    description: "Show the load on the processors, the memory and the disk as a live chart.",
    annotations: { readOnlyHint: true, openWorldHint: false },
    view: chart,
  },
  snapshot,
);

server.tool(
  "sample_health",
  {
    description: "Give the chart its next reading.",
    annotations: { readOnlyHint: true, openWorldHint: false },
    view: view({ visibility: ["app"] }),
  },
  snapshot,
);

server.resource(
  "health://status",
  { name: "status", description: "The readings now. Subscribers are told every second." },
  snapshot,
);
setInterval(() => server.resourceUpdated("health://status"), 1000);

await serveStdio(server);
