// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
import { MODERN } from "../../transcript/revisions.js";
import type { RecordedConnection } from "../../transcript/types.js";
import { rulesOf } from "./rule.js";

/** A signal that follows the end of the input within this time has not waited for an exit. */
const HURRIED_MS = 100;

const isStdio = ({ transport }: RecordedConnection): boolean => transport === "stdio";

/** The rule on framing that is particular to stdio. */
export const stdioRules = rulesOf("stdio", { side: "both" }, [
  {
    id: "stdio.line-end",
    level: "must",
    says: "Every message on stdio ends with a newline.",
    fix: "Write a newline after each message, and flush before you exit.",
    harm: "breaks",
    check({ connections, frames, side }, verdict) {
      for (const flaw of connections.filter(isStdio).flatMap(({ flaws }) => flaws)) {
        if (flaw.from !== side || flaw.flaw !== "unterminated") continue;
        verdict.expect(false, flaw, "a newline", "output that ends without one");
      }
      const piped = frames.find(({ session }) => isStdio(session.connection));
      if (piped) verdict.expect(true, piped, "a newline");
    },
  },
]);

/** The rules on how a stdio connection ends. */
export const shutdownRules = rulesOf("shutdown", {}, [
  {
    id: "shutdown.server-exits",
    level: "should",
    revisions: MODERN,
    says: "A server exits promptly when its standard input is closed.",
    fix: "At the end of standard input, stop your timers and close your connections.",
    check({ connections }, verdict) {
      for (const { ended, exits, exitTimeout } of connections.filter(isStdio)) {
        const outcome = exitTimeout ?? exits.server;
        if (!ended.client || !outcome || outcome.entry < ended.client.entry) continue;
        // A process that was killed without being given time to exit shows nothing.
        if (!exitTimeout && exits.server?.signal) continue;
        const actual = `a process that still ran after ${exitTimeout?.ms} ms`;
        verdict.expect(!exitTimeout, outcome, "an exit", actual, ended.client);
      }
    },
  },
  {
    id: "shutdown.client-closes",
    level: "should",
    side: "client",
    says: "A client closes a server's standard input, and gives it time to exit, before it resorts to a signal.",
    fix: "Close the server's input and wait a moment, and send a signal only then.",
    check({ connections }, verdict) {
      for (const { ended, exits, scene } of connections.filter(isStdio)) {
        const outcome = exits.server ?? ended.client;
        if (!outcome || (!ended.client && !exits.server?.signal)) continue;
        // The mock server exits at once, so a client that waits has no need of a signal.
        const waited = outcome.time - Number(ended.client?.time);
        const hurried = scene && exits.server?.signal && waited < HURRIED_MS;
        const holds = ended.client && ended.client.entry <= outcome.entry && !hurried;
        verdict.expect(
          holds,
          outcome,
          "the input to be closed first, and then a wait",
          exits.server?.signal ?? undefined,
        );
      }
    },
  },
]);
