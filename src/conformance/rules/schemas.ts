// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { isRecord, show } from "../../transcript/json.js";
import { peerSchema } from "../json-schema.js";
import { listedTools } from "./list-traversals.js";
import { rulesOf } from "./rule.js";

/** The rule on the schemas that a server publishes. */
export const schemaRules = rulesOf("jsonSchema", {}, [
  {
    id: "schema.valid",
    level: "must",
    says: "A tool's schemas are valid JSON Schema in their declared or default dialect.",
    check(view, verdict) {
      for (const { tool, page } of listedTools(view)) {
        for (const member of ["inputSchema", "outputSchema"].filter((name) =>
          isRecord(tool[name]),
        )) {
          const { flaw, findErrors } = peerSchema(tool[member], view.revision);
          const what = `the ${member} of ${show(tool.name)}`;
          if (!flaw && !findErrors) verdict.inconclusive(`The checker cannot read ${what}.`);
          else verdict.expect(!flaw, page, `${what} to be valid`, flaw);
        }
      }
    },
  },
]);
