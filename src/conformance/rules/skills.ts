// The rules on declaring the skills extension, and on its two methods. The extension is defined
// from 2026-07-28 on, but a server that declares it in a handshake is held to it there too.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx
import { dig, show } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { skillSettingsShape } from "../shapes/skills.js";
import { skillDirectoryOf, skillSettingsIn, unescapedUri } from "../skill-entries.js";
import { expectError, expectShape, isRateLimit, saysNotFound, shapeCheck } from "./common.js";
import { rulesOf, type Rule } from "./rule.js";
import { SkillCatalog, toSkillServer } from "./skill-catalog.js";
import type { RuleVerdict } from "./verdict.js";

/** Returns a check of the shape of these methods' results, from a server that has the extension. */
export function skillResultShape(...methods: string[]): Rule["check"] {
  return (view, verdict) =>
    shapeCheck(
      "shape",
      ({ session }, as) =>
        methods.includes(as) && Boolean(skillSettingsIn(view.serverCapabilities(session))),
    )(view, verdict);
}

/** Requires error -32602. In a handshake, that era's code for a missing resource will do too. */
export function expectNoSuchResource(verdict: RuleVerdict, request: RecordedMessage): void {
  if (request.error?.code !== -32602 && isRateLimit(request)) return;
  expectError(verdict, [request], -32602, ...(request.session.stateless ? [] : [-32002]));
}

/** The rules on the extension's capability and methods. */
export const skillMethodRules = rulesOf("skills", {}, [
  {
    id: "skills.capability",
    level: "must",
    says: "A server declares the extension with an object of settings, and declares `resources` too.",
    fix: "Declare `resources`, and give the extension `{}` or `{ directoryRead: true }`.",
    harm: "breaks",
    check(view, verdict) {
      for (const request of view.answered("initialize", "server/discover")) {
        const capabilities = request.result?.capabilities;
        const settings = skillSettingsIn(capabilities);
        if (!settings) continue;
        expectShape(verdict, request, skillSettingsShape, settings, "the declaration");
        const resources = dig(capabilities, "resources");
        verdict.expect(resources, request, 'the capability "resources"', show(capabilities));
      }
    },
  },
  {
    id: "skills.served",
    level: "must",
    says: "A server that declares the extension serves `skills/list` and `skills/get`.",
    fix: "Register both methods. The listing may be empty.",
    harm: "breaks",
    check(view, verdict) {
      for (const request of toSkillServer(view, "skills/list", "skills/get")) {
        const { method, params, error } = request;
        const mustSucceed = method === "skills/list" && params.cursor === undefined;
        if (isRateLimit(request)) continue;
        const holds = mustSucceed ? !error : error?.code !== -32601;
        verdict.expect(holds, request, `${method} to be served`);
      }
    },
  },
  {
    id: "skills.result",
    level: "must",
    says: 'Each skill has a `uri`, a `frontmatter` with a name and a description, and a manifest or "dynamic".',
    fix: 'Give `resources` as a list of `{ uri, digest, size }`, or as "dynamic".',
    harm: "breaks",
    check: skillResultShape("skills/list", "skills/get"),
  },
  {
    id: "skills.get",
    level: "must",
    says: "`skills/get` gives the entry of the skill that it names, for every skill that is served.",
    fix: "Build the listing and `skills/get` from one table, keyed by the URI of `SKILL.md`.",
    harm: "breaks",
    check(view, verdict) {
      for (const get of toSkillServer(view, "skills/get")) {
        const { params, result, error } = get;
        const uri = unescapedUri(String(params.uri));
        const given = dig(result, "skill", "uri");
        const expected = `the entry of ${show(params.uri)}`;
        if (typeof given === "string" && skillDirectoryOf(uri) !== undefined)
          verdict.expect(unescapedUri(given) === uri, get, expected, `that of ${show(given)}`);
        if (!error || error.code === -32601) continue;
        SkillCatalog.of(view).compare(verdict, get, uri, (skill) => {
          if (skill.uri !== uri) return undefined;
          if (saysNotFound(get)) return { expected };
          return void verdict.inconclusive("A listed skill gave an error.");
        });
      }
    },
  },
  {
    id: "skills.unknown",
    level: "must",
    says: "`skills/get` for a URI that is not that of a skill's `SKILL.md` gets error -32602.",
    fix: "Look the URI up among the skills, and not among all files, and answer a miss with -32602.",
    check(view, verdict) {
      for (const get of toSkillServer(view, "skills/get")) {
        const uri = unescapedUri(String(get.params.uri));
        const namesSkillFile = skillDirectoryOf(uri) !== undefined;
        if (get.error?.code === -32601 || (namesSkillFile && !uri.includes(NONEXISTENT.name)))
          continue;
        if (namesSkillFile && dig(get.result, "skill", "uri") === uri)
          verdict.inconclusive("The server may generate a skill of any name.");
        else expectNoSuchResource(verdict, get);
      }
    },
  },
  {
    id: "skills.client-declared",
    level: "should",
    side: "client",
    says: "A client asks for skills only if the server declared the extension.",
    fix: "Look for the extension in the server's capabilities before you send that request.",
    check(view, verdict) {
      for (const request of view.sentWith("skills/list", "skills/get")) {
        const offered = view.serverCapabilities(request.session);
        if (!offered) continue;
        const expected = `no ${request.method} without the extension`;
        verdict.expect(skillSettingsIn(offered), request, expected);
      }
    },
  },
]);
