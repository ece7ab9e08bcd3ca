import { readJson, writeJson } from "../../../transcript/json.js";
import type { Action } from "../../live/events.js";

/** The address of one of the inspector's own paths, with the token that this page was given. */
export function address(path: string): string {
  return path + location.search;
}

/** Asks the inspector to do something. Rejects with its reason if it will not. */
export async function act<Answer = unknown>(action: Action): Promise<Answer> {
  const response = await fetch(address("/action"), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: writeJson(action),
  });
  if (!response.ok) throw new Error(await response.text());
  return readJson(await response.text()) as Answer;
}

/** The same for a button, whose failure the page's stream of events shows anyway. */
export function tell(action: Action): void {
  act(action).catch(console.error);
}
