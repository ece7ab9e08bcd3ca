// The tables in `docs/migrating.md` say what the real SDKs and Tenon send.
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { startHttp, startStdio } from "./migrating-clients.js";
import { HTTP_PROBES, OPENING_PROBES, STDIO_PROBES } from "./migrating-probes.js";
import { STATELESS } from "./sdks.js";

const REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];
const COLUMNS = ["sdk1", "sdk2", "tenon"];
const page = readFileSync("docs/migrating.md", "utf8");

function revisionsIn(cell) {
  if (cell.startsWith("Not ")) return REVISIONS.filter((revision) => revision !== cell.slice(4));
  const [first, last = first] = cell.split(" to ");
  const bounds = { All: [0], Handshake: [0, -1] }[cell];
  return REVISIONS.slice(...(bounds ?? [REVISIONS.indexOf(first), REVISIONS.indexOf(last) + 1]));
}

const rows = page
  .split("\n")
  .map((line) =>
    line
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  )
  .filter((cells) => cells.length === 5 && !/^(Case|-+)$/.test(cells[0]))
  .map(([name, revisions, ...cells]) => ({ name, revisions: revisionsIn(revisions), cells }));

/** Compares what a probe finds on each server with its row, or else with what it finds on Tenon. */
async function compare(name, revision, probe) {
  const row = rows.find((row) => row.name === name && row.revisions.includes(revision));
  const columns = columnsFor(revision);
  const found = await Promise.all(columns.map(probe));
  expect(found).toEqual(row ? row.cells.slice(-columns.length) : found.map(() => found.at(-1)));
}

/** Version 1 of the SDK does not speak the stateless revision. */
function columnsFor(revision) {
  return revision === STATELESS ? COLUMNS.slice(1) : COLUMNS;
}

async function openStdio(column, revision) {
  const client = startStdio(column, revision);
  return { ...client, opened: await client.open() };
}

describe.each([
  ["stdio", openStdio, STDIO_PROBES],
  ["HTTP", startHttp, HTTP_PROBES],
])("on %s", (_, open, probes) => {
  describe.each(REVISIONS)("in %s", (revision) => {
    const clients = {};

    beforeAll(async () => {
      for (const column of columnsFor(revision)) clients[column] = await open(column, revision);
      return () => Promise.all(Object.values(clients).map((client) => client.close()));
    });

    test.each(Object.entries(probes))("%s", (name, probe) =>
      compare(name, revision, (column) => probe(clients[column], revision)),
    );
  });
});

test.each(Object.entries(OPENING_PROBES))("%s", (name, probe) =>
  compare(name, "2025-11-25", async (column) => {
    const client = startStdio(column, "2025-11-25");
    return probe(client).finally(client.close);
  }),
);

test("each row has a probe and a revision", () => {
  const probes = { ...STDIO_PROBES, ...OPENING_PROBES, ...HTTP_PROBES };
  expect(rows.filter(({ name, revisions }) => !(name in probes) || !revisions.length)).toEqual([]);
});

test.each(["sdk", "server"])("the page names the installed version of %s", (name) => {
  const manifest = readFileSync(`node_modules/@modelcontextprotocol/${name}/package.json`, "utf8");
  expect(page).toContain(`\`@modelcontextprotocol/${name}\` ${JSON.parse(manifest).version}`);
});
