import { checkServer } from "../../conformance/check-server.js";
import type { Finding } from "../../conformance/finding.js";
import { messageOf } from "../../util/text.js";
import { problemOf } from "../explain/narrate.js";
import type { ToolFilter } from "../tool-filter.js";
import type { Checked, Update } from "./events.js";
import type { Subject } from "./session.js";

function verdictOf(findings: Finding[]): Pick<Checked, "passed" | "failures"> {
  const failures = new Map<string, NonNullable<Checked["failures"]>[number]>();
  for (const finding of findings) {
    const [violation] = finding.violations;
    if (!violation) continue;
    const { revisions = [] } = failures.get(finding.rule) ?? {};
    const problem = problemOf(finding, violation);
    failures.set(finding.rule, { ...problem, revisions: [...revisions, finding.revision] });
  }
  const kept = findings.filter(({ status, rule }) => status === "pass" && !failures.has(rule));
  return {
    passed: new Set(kept.map(({ rule }) => rule)).size,
    failures: [...failures.values()].sort((a, b) => a.level.localeCompare(b.level)),
  };
}

/** Runs the checker on the inspector's server, one run at a time. */
export class Checking {
  state: Checked = { running: false };
  readonly #closing = new AbortController();
  #run: Promise<void> | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly publish: (update: Update) => void,
    private readonly allows?: ToolFilter,
  ) {}

  /** Checks one revision, or all that the server speaks. */
  start(revision?: string): void {
    if (this.state.running) return;
    this.#show({ running: true });
    this.#run = this.#check(revision).then(
      (verdict) => this.#show({ running: false, ...verdict }),
      (error: unknown) => this.#show({ running: false, error: messageOf(error) }),
    );
  }

  /** Stops a run, and ends the processes that it started. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#run;
  }

  async #check(revision?: string): Promise<Partial<Checked>> {
    let target = this.subject;
    if ("url" in target) {
      const authorization = await target.auth?.authorization(target.url);
      target = {
        url: target.url,
        headers: { ...target.headers, ...(authorization && { authorization }) },
      };
    }
    const { findings, notes } = await checkServer(target, {
      revision,
      allows: this.allows,
      signal: this.#closing.signal,
      onProgress: (doing) => this.#show({ running: true, doing }),
    });
    return { ...verdictOf(findings), notes };
  }

  #show(state: Checked): void {
    this.state = state;
    this.publish({ check: state });
  }
}
