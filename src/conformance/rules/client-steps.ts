import { show } from "../../transcript/json.js";
import { LINK_PATH } from "../../transcript/nonexistent.js";
import { MODERN } from "../../transcript/revisions.js";
import { tellingStderr } from "../../transcript/stderr.js";
import type { RecordedConnection, RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { rulesOf, type Rule } from "./rule.js";
import type { RuleVerdict } from "./verdict.js";
import type { RuleView } from "./view.js";

/** The scenarios in which a client has no reason to do less than in the plain one. */
const SAME_STEPS_EXPECTED = [
  SCENARIO_NAMES.chunks,
  SCENARIO_NAMES.extras,
  SCENARIO_NAMES.questions,
  SCENARIO_NAMES.batch,
  SCENARIO_NAMES.headers,
  SCENARIO_NAMES.results,
  SCENARIO_NAMES.bareServer,
  SCENARIO_NAMES.moreVersions,
];

const messagesOf = (connections: RecordedConnection[]): RecordedMessage[] =>
  connections.flatMap(({ sessions }) => sessions).flatMap(({ messages }) => messages);

/** Describes each request about tools that a client made. */
function stepsOn(connections: RecordedConnection[]): string[] {
  return messagesOf(connections)
    .filter(
      ({ from, kind, method }) =>
        from === "client" && kind === "request" && method.startsWith("tools/"),
    )
    .map(({ method, params }) => (params.name ? `${method} of ${show(params.name)}` : method));
}

function describeExit({ exits, stderr }: RecordedConnection): string {
  const { client } = exits;
  const ending = client ? `an exit with ${client.signal ?? `code ${client.code}`}` : "silence";
  const said = tellingStderr(stderr.map(({ text }) => text));
  return said ? `${ending}. Its stderr: ${said}` : ending;
}

/** Returns the connections of each scenario that the mock server ran in the view's revision. */
function scenariosOf({
  connections,
  revision,
}: RuleView): Map<string | undefined, RecordedConnection[]> {
  const mocked = connections.filter(
    ({ scene, intendedRevision }) => scene && intendedRevision === revision,
  );
  return group(mocked, ({ scene }) => scene);
}

const exitsWell = (runs: RecordedConnection[] = []): boolean =>
  runs.at(-1)?.exits.client?.code === 0;

const lastServerMessage = (runs: RecordedConnection[]): RecordedMessage | undefined =>
  messagesOf(runs).findLast(({ from }) => from === "server");

/** Requires a client to do in each of these scenarios all that it does in the plain one. */
function expectUsualSteps(view: RuleView, verdict: RuleVerdict, scenes: string[]): void {
  const scenarios = scenariosOf(view);
  const plain = scenarios.get(SCENARIO_NAMES.plain) ?? [];
  for (const scene of scenes) {
    const runs = scenarios.get(scene) ?? [];
    const [last, at] = [runs.at(-1), lastServerMessage(runs)];
    if (!last || !at) continue;
    const taken = new Set(stepsOn(runs));
    const missed = stepsOn(plain).find((step) => !taken.has(step));
    const holds = !missed && (!exitsWell(plain) || exitsWell(runs));
    const expected = `${missed ?? "an exit with code 0"} in the scene "${scene}"`;
    const place = { entry: at.entry, time: at.time };
    verdict
      .inCase(`the scene "${scene}"`)
      .expect(holds, place, expected, describeExit(last), at.request);
  }
}

/** Returns a check that a client does not itself fetch a link that the mock server gave it. */
export function neverFetches(link: "schema" | "page"): Rule["check"] {
  return ({ connections }, verdict) => {
    for (const { sessions } of connections.filter(({ scene }) => scene)) {
      const given = sessions
        .flatMap(({ frames }) => frames)
        .find(({ text }) => text.includes(LINK_PATH + link));
      const fetched = sessions
        .flatMap(({ exchanges }) => exchanges)
        .find(
          ({ request: { url, headers } }) =>
            url.includes(LINK_PATH + link) && !headers["user-agent"]?.startsWith("Mozilla/"),
        );
      if (given)
        verdict.expect(
          !fetched,
          fetched ?? given,
          "no request for the link",
          `a ${fetched?.request.method} of it`,
          given,
        );
    }
  };
}

/** The rules that test whether a client understood what the mock server sent. */
export const stepRules = rulesOf("messages", { side: "client" }, [
  {
    id: "message.client-copes",
    level: "must",
    says: "A client reads every legal form of a message, and goes on as it does with the plain form.",
    fix: "Read by the transport's framing and not by chunks, and ignore members and notifications that you do not know.",
    harm: "stops",
    check(view, verdict) {
      const plain = scenariosOf(view).get(SCENARIO_NAMES.plain) ?? [];
      const [last, at] = [plain.at(-1), lastServerMessage(plain)];
      const isIdle = stepsOn(plain).length === 0;
      // A client that has to be stopped after it has used the tools may only be lingering.
      if (last && at && !exitsWell(plain) && (isIdle || last.exits.client) && !at.body.error) {
        const place = { entry: at.entry, time: at.time };
        const expected = isIdle ? "a request for the tools" : "an exit with code 0";
        verdict
          .inCase(`the scene "${SCENARIO_NAMES.plain}"`)
          .expect(false, place, expected, describeExit(last), at.request);
      }
      expectUsualSteps(view, verdict, SAME_STEPS_EXPECTED);
    },
  },
  {
    id: "message.client-absent-type",
    // The spec says MUST, but for the sake of older servers, and the mock server is not one of those.
    level: "should",
    revisions: MODERN,
    says: "A client takes a result without `resultType` to be complete, even from a stateless server.",
    fix: 'Default `resultType` to "complete" before you validate a result.',
    check: (view, verdict) => expectUsualSteps(view, verdict, [SCENARIO_NAMES.noResultType]),
  },
  {
    id: "message.client-result-type",
    level: "must",
    revisions: MODERN,
    says: "A client takes a result of a type that it does not know, or did not negotiate, to be invalid.",
    fix: "Fail a request whose `resultType` is not `complete`, `input_required` or one of a declared extension.",
    check(view, verdict) {
      const scenarios = scenariosOf(view);
      // The exit code tells something only of a client that shows a failed call in it.
      const failed = scenarios.get(SCENARIO_NAMES.failedCall);
      const showsFailure = failed && !exitsWell(failed);
      for (const scene of [
        SCENARIO_NAMES.unknownList,
        SCENARIO_NAMES.unknownResult,
        SCENARIO_NAMES.unaskedTask,
      ]) {
        const runs = scenarios.get(scene) ?? [];
        const requests = messagesOf(runs).filter(
          ({ from, kind }) => from === "client" && kind === "request",
        );
        const odd = requests.find(({ result }) => result && result.resultType !== "complete");
        const given = odd?.response;
        if (!given) continue;
        const use = requests.find(
          ({ entry, method, params }) =>
            entry > given.entry &&
            (odd.method === "tools/list"
              ? method === "tools/call"
              : (params.requestState ?? params.taskId)),
        );
        const expected = `the type ${show(odd.result?.resultType)} to be refused`;
        if (use)
          verdict.expect(false, use, expected, "a request that builds on that result", given);
        else if (odd.method === "tools/list" || showsFailure || !exitsWell(runs))
          verdict.expect(
            odd.method === "tools/list" || !exitsWell(runs),
            { entry: given.entry, time: given.time },
            expected,
            "an exit with code 0",
            odd,
          );
        else verdict.inconclusive("The client exits with 0 even if a call fails.");
      }
    },
  },
]);
