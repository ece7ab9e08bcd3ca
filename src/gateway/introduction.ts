// What a gateway says of itself when it stands for one upstream.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/discover
import type { Implementation, ServerCapabilities } from "../protocol/types.js";
import type { Introduction } from "../session/provider.js";
import { ResultWriter } from "../session/server/result-writer.js";
import type { Hop } from "./hop.js";
import type { ProxySettings } from "./options.js";

function capabilitiesOf({ connection, passesTasks }: Hop): ServerCapabilities {
  const { features, capabilities } = connection;
  // The first revision has completions without a capability for them.
  const mayComplete =
    !features.declaresCompletions && (capabilities.prompts ?? capabilities.resources);
  return {
    ...(mayComplete && { completions: {} }),
    ...capabilities,
    ...(!passesTasks && { tasks: undefined }),
  };
}

/** Has a server name itself as its upstream does, also in the results that it makes itself. */
export function takeOnIdentity(server: object, info: Implementation): void {
  Object.assign(server, { info, results: new ResultWriter(info) });
}

/** Gives the upstream's own words. */
export async function introductionOf(hop: Hop, { guard }: ProxySettings): Promise<Introduction> {
  const { info = hop.call.server.info, instructions: text } = hop.connection.session.description;
  const given = text ? [{ name: "instructions", text }] : [];
  const [approved] = (await guard?.("instructions", given)) ?? given;
  return { info, capabilities: capabilitiesOf(hop), instructions: approved?.text };
}
