import { show } from "../../transcript/json.js";
import type { RecordedConnection, RecordedMessage } from "../../transcript/types.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { rulesOf } from "./rule.js";
import { group } from "./view.js";

/** The scenarios in which a client has no reason to do less than in the plain one. */
const SAME_STEPS_EXPECTED: unknown[] = [
  SCENARIO_NAMES.chunks,
  SCENARIO_NAMES.extras,
  SCENARIO_NAMES.questions,
  SCENARIO_NAMES.batch,
  SCENARIO_NAMES.headers,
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

function describeExit({ exits, lastStderr }: RecordedConnection): string {
  const { client } = exits;
  const ending = client ? `an exit with ${client.signal ?? `code ${client.code}`}` : "silence";
  return lastStderr ? `${ending}, its last words being ${show(lastStderr)}` : ending;
}

/** The rule that tests whether a client understood what the mock server sent. */
export const stepRules = rulesOf("messages", { side: "client" }, [
  {
    id: "message.client-copes",
    level: "must",
    says: "A client reads every legal form of a message, and goes on as it does with the plain form.",
    check({ connections, revision }, verdict) {
      const mocked = connections.filter(
        ({ scene, intendedRevision }) => scene && intendedRevision === revision,
      );
      const scenarios = group(mocked, ({ scene }) => scene);
      const plain = scenarios.get(SCENARIO_NAMES.plain) ?? [];
      const usual = stepsOn(plain);
      const succeeds = plain.some(({ exits }) => exits.client?.code === 0);
      for (const [scene, runs] of scenarios) {
        const [last] = runs.slice(-1);
        const at = messagesOf(runs).findLast(({ from }) => from === "server");
        if (!last || !at) continue;
        const place = { entry: at.entry, time: at.time };
        if (scene === SCENARIO_NAMES.plain && !succeeds && usual.length === 0 && !at.body.error) {
          verdict.expect(false, place, "a request for the tools", describeExit(last), at.request);
        }
        if (!SAME_STEPS_EXPECTED.includes(scene)) continue;
        const taken = new Set(stepsOn(runs));
        const missed = usual.find((step) => !taken.has(step));
        const holds = !missed && (!succeeds || last.exits.client?.code === 0);
        const expected = `${missed ?? "an exit with code 0"} in the scene "${scene}"`;
        verdict.expect(holds, place, expected, describeExit(last), at.request);
      }
    },
  },
]);
