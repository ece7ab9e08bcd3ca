// What a gateway says of itself when it stands for one upstream.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/discover
import type { ServerCapabilities } from "../protocol/types.js";
import type { Introduction } from "../session/provider.js";
import { statelessMembersOf } from "../session/server/call.js";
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

/** Gives the upstream's own words. A server that `isWhole` takes on the upstream's identity. */
export async function introductionOf(
  hop: Hop,
  { guard }: ProxySettings,
  isWhole: boolean,
): Promise<Introduction> {
  const { server } = hop.call;
  const { info = server.info, instructions: text } = hop.connection.session.description;
  // Every stateless result names its server, those that the gateway makes itself included.
  if (isWhole && info !== server.info)
    Object.assign(server, { info, statelessMembers: statelessMembersOf(info) });
  const given = text ? [{ name: "instructions", text }] : [];
  const [approved] = (await guard?.("instructions", given)) ?? given;
  return { info, capabilities: capabilitiesOf(hop), instructions: approved?.text };
}
