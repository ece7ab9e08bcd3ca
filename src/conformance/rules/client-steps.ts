import { show } from "../../transcript/json.js";
import type { RecordedConnection, RecordedMessage } from "../../transcript/types.js";
import { SCENES } from "../scene-names.js";
import { rulesOf } from "./rule.js";
import { group } from "./view.js";

/** The scenarios in which a client has no reason to do less than in the plain one. */
const HARMLESS: unknown[] = [
  SCENES.chunks,
  SCENES.extras,
  SCENES.questions,
  SCENES.batch,
  SCENES.headers,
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

function fateOn({ exits, lastStderr }: RecordedConnection): string {
  const { client } = exits;
  const fate = client ? `an exit with ${client.signal ?? `code ${client.code}`}` : "silence";
  return lastStderr ? `${fate}, its last words being ${show(lastStderr)}` : fate;
}

/** The rule that tests whether a client understood what the mock server sent. */
export const stepRules = rulesOf("messages", { side: "client" }, [
  {
    id: "message.client-copes",
    level: "must",
    says: "A client reads every legal form of a message, and goes on as it does with the plain form.",
    check({ connections, revision }, verdict) {
      const staged = connections.filter(({ scene, intended }) => scene && intended === revision);
      const scenes = group(staged, ({ scene }) => scene);
      const plain = scenes.get(SCENES.plain) ?? [];
      const usual = stepsOn(plain);
      const succeeds = plain.some(({ exits }) => exits.client?.code === 0);
      for (const [scene, played] of scenes) {
        const [last] = played.slice(-1);
        const at = messagesOf(played).findLast(({ from }) => from === "server");
        if (!last || !at) continue;
        const place = { entry: at.entry, time: at.time };
        if (scene === SCENES.plain && !succeeds && usual.length === 0 && !at.body.error) {
          verdict.expect(false, place, "a request for the tools", fateOn(last), at.request);
        }
        if (!HARMLESS.includes(scene)) continue;
        const taken = new Set(stepsOn(played));
        const missed = usual.find((step) => !taken.has(step));
        const holds = !missed && (!succeeds || last.exits.client?.code === 0);
        const expected = `${missed ?? "an exit with code 0"} in the scene "${scene}"`;
        verdict.expect(holds, place, expected, fateOn(last), at.request);
      }
    },
  },
]);
