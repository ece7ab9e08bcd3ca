import { readJson, writeJson } from "../../../transcript/json.js";
import type { PageAction } from "../../live/page-protocol.js";

/** Returns the URL of one of the inspector's paths, with the token that this page was given. */
export function inspectorUrl(path: string): string {
  return path + location.search;
}

/** Asks the inspector to perform an action. If it refuses, this rejects with its reason. */
export async function requestAction<Answer = unknown>(action: PageAction): Promise<Answer> {
  const response = await fetch(inspectorUrl("/action"), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: writeJson(action),
  });
  if (!response.ok) throw new Error(await response.text());
  return readJson(await response.text()) as Answer;
}

/** Sends an action without waiting. The page learns of a failure from its event stream anyway. */
export function sendAction(action: PageAction): void {
  requestAction(action).catch(console.error);
}
