// What a user has turned off in a host's configuration stays off in every command that reads it.
import { quote } from "../util/text.js";

/** Whether a tool may be shown and called. Where there is no filter, all may. */
export type ToolFilter = (name: string) => boolean;

/** Refuses a tool that is turned off. */
export function validateTool(name: string, allows: ToolFilter | undefined): void {
  if (allows?.(name) === false)
    throw new Error(`The configuration turns the tool ${quote(name)} off, so it was not called.`);
}
