import { useEffect, useState } from "preact/hooks";
import { readJson, writeJson } from "../../../transcript/json.js";
import type { PageAction } from "../../live/page-protocol.js";
import { pageState, usePage } from "../state.js";

/** The pause after a key, before the inspector is asked about what was typed. */
const TYPING_PAUSE_MS = 150;

/** Returns the URL of one of the inspector's paths, with the page's token and the chosen server. */
export function inspectorUrl(path: string, server = pageState().server): string {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  return `${path}?${new URLSearchParams({ token, server: String(server) })}`;
}

/**
 * Asks the inspector to perform an action. If it refuses, this rejects with its reason. The action is
 * for the chosen server unless `server` names another, and with `keepalive` it outlasts the page.
 */
export async function requestAction<Answer = unknown>(
  action: PageAction,
  { server, keepalive }: { server?: number; keepalive?: boolean } = {},
): Promise<Answer> {
  const response = await fetch(inspectorUrl("/action", server), {
    keepalive,
    method: "POST",
    headers: { "content-type": "application/json" },
    body: writeJson(action),
  }).catch((cause: unknown) => {
    throw new Error("tenon inspect cannot be reached.", { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return readJson(await response.text()) as Answer;
}

/** Sends an action without waiting. The page learns of a failure from its event stream anyway. */
export function sendAction(action: PageAction): void {
  requestAction(action).catch(console.error);
}

/** Holds the reason why an action was refused, for as long as the connection stays as it was. */
export function useRefusal(): [reason: string | undefined, set: (reason?: string) => void] {
  const connection = usePage(({ remote }) => remote.connection);
  const [refusal, setRefusal] = useState<{ reason?: string; connection?: unknown }>({});
  return [
    refusal.connection === connection ? refusal.reason : undefined,
    (reason) => setRefusal({ reason, connection: pageState().remote.connection }),
  ];
}

/**
 * Asks the inspector a question once the user pauses, and returns the answer. The last answer stays
 * until the next comes, so that nothing flickers, and `isCurrent` tells the two apart.
 */
export function useAnswer<Answer>(action: PageAction | undefined): {
  answer?: Answer;
  isCurrent: boolean;
} {
  const asked = action && writeJson(action);
  const [last, setLast] = useState<{ asked?: string; answer?: Answer }>({});
  useEffect(() => {
    if (!action) return setLast({});
    let isWanted = true;
    const timer = setTimeout(async () => {
      const answer = await requestAction<Answer | null>(action).catch(() => null);
      if (isWanted) setLast({ asked, answer: answer ?? undefined });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [asked]);
  return { answer: action && last.answer, isCurrent: last.asked === asked };
}
