// The messages that drivers send, written out here so that no library takes part in measuring.
export type Era = "handshake" | "stateless";

/** The newest revision of each era that every subject of that era speaks. */
export const REVISION = { handshake: "2025-06-18", stateless: "2026-07-28" };

const CLIENT = { name: "driver", version: "1.0.0" };
const META = `"_meta":${JSON.stringify({
  "io.modelcontextprotocol/protocolVersion": REVISION.stateless,
  "io.modelcontextprotocol/clientCapabilities": {},
  "io.modelcontextprotocol/clientInfo": CLIENT,
})}`;

export const INITIALIZE = JSON.stringify({
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: REVISION.handshake, capabilities: {}, clientInfo: CLIENT },
});
export const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}';

/** A response, as far as drivers read it. */
export interface Answer {
  id?: number;
  method?: string;
  result?: {
    content?: { text: string }[];
    structuredContent?: unknown;
    isError?: boolean;
    tools?: unknown[];
  };
  error?: { code: number; message: string };
}

/** A request. `members` is the inside of its `params`, as JSON text. */
export function request(era: Era, id: number, method: string, members = ""): string {
  const meta = era === "handshake" ? "" : members === "" ? META : `,${META}`;
  return `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":{${members}${meta}}}`;
}

/** A call of a tool. `args` is JSON text. */
export function call(era: Era, id: number, tool: string, args: string): string {
  return request(era, id, "tools/call", `"name":"${tool}","arguments":${args}`);
}

/** The call that is measured. Its answer follows from its id. */
export const addition = (era: Era, id: number): string => call(era, id, "add", `{"a":${id},"b":7}`);

export function expectText(answer: Answer | undefined, text: string): void {
  if (answer?.result?.content?.[0]?.text !== text || answer.result.isError)
    throw new Error(`Expected "${text}", but got ${JSON.stringify(answer)?.slice(0, 300)}`);
}

export const expectSum = (answer: Answer | undefined, id: number): void =>
  expectText(answer?.id === id ? answer : undefined, String(id + 7));

export const isRefusal = (answer: Answer | undefined): boolean =>
  !!(answer?.error ?? answer?.result?.isError);

/** The calls with which a driver loads a server. */
export interface Workload {
  tool: string;
  /** Headers for every HTTP request, each of which ends with CRLF. */
  headers: string;
  message(era: Era, id: number): string;
  /** Throws unless this is the right answer to the message with this id. */
  check(answer: Answer | undefined, id: number): void;
}

export const ADDITIONS: Workload = {
  tool: "add",
  headers: "",
  message: addition,
  check: expectSum,
};
