// What the probes and the rules of the skills extension both have to know: the server's
// declaration, and how the URIs of a skill's files relate.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#resource-mapping
import { dig } from "../transcript/json.js";

/** The media type of a directory resource. */
export const DIRECTORY_RESOURCE_TYPE = "inode/directory";

const SKILL_FILE_SUFFIX = "/SKILL.md";

/** Returns a server's settings for the extension, or `undefined` if it did not declare it. */
export function skillSettingsIn(capabilities: unknown): unknown {
  return dig(capabilities, "extensions", "io.modelcontextprotocol/skills");
}

/** Whether a server declared that it serves `resources/directory/read`. */
export function declaresDirectoryRead(capabilities: unknown): boolean {
  return dig(skillSettingsIn(capabilities), "directoryRead") === true;
}

/** Returns the URI of a skill's directory, or `undefined` if this is not the URI of a `SKILL.md`. */
export function skillDirectoryOf(uri: unknown): string | undefined {
  if (typeof uri !== "string" || !uri.endsWith(SKILL_FILE_SUFFIX)) return undefined;
  return uri.slice(0, -SKILL_FILE_SUFFIX.length);
}

/** Removes a URI's percent-encoding, so that two spellings of one path compare as equal. */
export function unescapedUri(uri: string): string {
  try {
    return decodeURIComponent(uri);
  } catch {
    return uri;
  }
}

/** Returns the segments of a URI's path below a directory, or `undefined` if it lies elsewhere. */
export function segmentsBelow(directory: string, uri: string): string[] | undefined {
  // An escaped character takes at most nine. This spares decoding a long URI for each short one.
  if (directory.length > 9 * uri.length) return undefined;
  const [parent, whole] = [`${unescapedUri(directory)}/`, unescapedUri(uri)];
  if (!whole.startsWith(parent)) return undefined;
  const segments = whole.slice(parent.length).split("/");
  return segments.some((segment) => ["", ".", ".."].includes(segment)) ? undefined : segments;
}
