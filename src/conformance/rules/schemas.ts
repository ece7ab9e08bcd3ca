// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { isRecord, show } from "../../transcript/json.js";
import { MODERN } from "../../transcript/revisions.js";
import { peerSchema } from "../json-schema.js";
import { neverFetches } from "./client-steps.js";
import { listedTools } from "./list-traversals.js";
import { rulesOf } from "./rule.js";

/** The rules on the schemas that a server publishes. */
export const schemaRules = rulesOf("jsonSchema", {}, [
  {
    id: "schema.valid",
    level: "must",
    says: "A tool's schemas are valid JSON Schema in their declared or default dialect.",
    fix: "Validate the schema against its dialect's meta-schema, and give `$schema` if that is not 2020-12.",
    harm: "breaks",
    check(view, verdict) {
      for (const { tool, page } of listedTools(view)) {
        for (const member of ["inputSchema", "outputSchema"].filter((name) =>
          isRecord(tool[name]),
        )) {
          const { flaw, findErrors } = peerSchema(tool[member], view.revision);
          const what = `the ${member} of ${show(tool.name)}`;
          if (!flaw && !findErrors) verdict.inconclusive(`The checker cannot read ${what}.`);
          else verdict.inCase(what).expect(!flaw, page, `${what} to be valid`, flaw);
        }
      }
    },
  },
  {
    id: "schema.client-no-fetch",
    level: "must",
    side: "client",
    revisions: MODERN,
    says: "A client does not fetch a `$ref` that leads to a network URI.",
    fix: "Turn off the validator's loading of remote references.",
    check: neverFetches("schema"),
  },
]);
