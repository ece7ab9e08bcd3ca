// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#skill-entries
// Spec: https://agentskills.io/specification#frontmatter
import { isInteger } from "../../transcript/numbers.js";
import * as format from "./formats.js";
import { array, boolean, is, object, record, string, type Shape } from "./shape.js";

const manifest = array(
  object({
    uri: format.uri,
    digest: string,
    size: is("an integer from 0", (size) => isInteger(size) && Number(size) >= 0),
  }),
);
const dynamic = is('an array or "dynamic"', (value) => value === "dynamic");
const resources: Shape = (value, path, into) =>
  (Array.isArray(value) ? manifest : dynamic)(value, path, into);

/** A skill as `skills/list` and `skills/get` give it. */
export const skillEntryShape = object({
  uri: format.uri,
  frontmatter: object({ name: string, description: string }),
  resources,
});

/** The settings with which a server declares the extension. */
export const skillSettingsShape = object({ "directoryRead?": boolean });

/** The fields of a frontmatter whose types the format describes, but does not demand. */
export const optionalSkillFields = object({
  "license?": string,
  "compatibility?": string,
  "metadata?": record(string),
  "allowed-tools?": string,
});
