// Checks a server on stdio, which is this same bundle, and judges the saved transcript again.
import { Server } from "mcp-tenon";
import { checkServer, formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { serveStdio } from "mcp-tenon/node";

function serve() {
  const server = new Server({ name: "bundled", version: "1" });
  const outputSchema = {
    type: "object",
    properties: { code: { type: "string", pattern: "^a+$" } },
  };
  server.tool("code", { outputSchema }, () => ({ code: "aaa" }));
  return serveStdio(server);
}

const failures = (findings) =>
  findings.filter(({ status }) => status === "fail").map(({ rule }) => rule);

async function main() {
  const { findings, revisions, transcript } = await checkServer(
    { command: process.execPath, args: [process.argv[1], "child"] },
    { revision: "2026-07-28", calls: { code: true } },
  );
  const spoiled = readTranscript(formatTranscript(transcript).replaceAll("aaa", "bbb"));
  console.log(
    JSON.stringify({ revisions, live: failures(findings), spoiled: failures(judge(spoiled)) }),
  );
}

void (process.argv[2] ? serve() : main());
