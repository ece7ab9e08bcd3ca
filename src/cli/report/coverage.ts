import type { Transcript } from "../../transcript/format.js";
import { objects } from "../../transcript/json.js";
import { pairTranscript } from "../../transcript/pair-transcript.js";
import { LIST_METHODS } from "../../transcript/revisions.js";
import { group } from "../../util/group.js";

/** How many of the items that a server listed were used. */
interface Usage {
  listed: number;
  used: number;
}

/** How much of its subject a transcript exercises. */
export interface Coverage {
  requests: number;
  transports: string[];
  tools: Usage;
  prompts: Usage;
  resources: Usage;
}

/** Counts what a transcript's client asked for. */
export function coverageOf(transcript: Transcript): Coverage {
  const { sessions } = pairTranscript(transcript);
  const requests = sessions
    .flatMap(({ messages }) => messages)
    .filter(({ from, kind }) => from === "client" && kind === "request");
  const byMethod = group(requests, ({ method }) => method);
  const usage = ({ method, member, key }: (typeof LIST_METHODS)[number], use: string): Usage => {
    const items = (byMethod.get(method) ?? []).flatMap(({ result }) => objects(result?.[member]));
    const listed = new Set(items.map((item) => item[key]));
    const used = new Set(byMethod.get(use)?.map(({ params }) => params[key]));
    return { listed: listed.size, used: [...listed].filter((one) => used.has(one)).length };
  };
  return {
    requests: requests.length,
    transports: [...new Set(sessions.map(({ connection }) => connection.transport))],
    tools: usage(LIST_METHODS[0], "tools/call"),
    prompts: usage(LIST_METHODS[1], "prompts/get"),
    resources: usage(LIST_METHODS[2], "resources/read"),
  };
}
