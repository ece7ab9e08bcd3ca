// The least provider that can stand for another server. It shows that the interface is enough for
// a relay, and has none of the limits or the clean-up that a real one needs.
import { memoryTransport, RpcError } from "mcp-tenon";
import { ClientSession } from "../../src/session/client/session.js";
import { InputRequired } from "../../src/session/provider.js";
import { mailbox } from "./support.js";

export async function upstreamProvider(upstream, revision) {
  /** What a handshake upstream does next: it asks, answers or fails. */
  const events = mailbox();
  const elicit = (params) => new Promise((respond) => events.put({ params, respond }));
  const session = new ClientSession(
    memoryTransport(upstream),
    { revisions: [revision], elicit },
    [],
  );
  await session.open();
  const send = (method, params) =>
    session.connection.request(method, params).catch(({ code, message, data }) => {
      throw new RpcError(code, message, data);
    });

  /** A stateless upstream's input requests pass on, and its own state rides inside ours. */
  async function relayStateless(call, retry) {
    const { name, arguments: args } = call.params;
    const responses = [...(retry?.responses ?? [])].map(([key, { answer }]) => [key, answer]);
    const input = retry && {
      inputResponses: Object.fromEntries(responses),
      requestState: retry.state.upstream,
    };
    const result = await send(call.method, { name, arguments: args, ...input });
    const { resultType, inputRequests, requestState, _meta, ...fields } = result;
    if (resultType !== "input_required") return fields;
    const state = { upstream: requestState };
    return new InputRequired(new Map(Object.entries(inputRequests)), state, (responses) =>
      relayStateless(call, { state, responses }),
    );
  }

  /** A handshake upstream's call stays open, parked under an id that our state names. */
  const parked = new Map();
  async function relayHandshake(call, retry) {
    const { name, arguments: args } = call.params;
    if (retry) parked.get(retry.state.parked)(retry.responses.get("upstream").answer);
    else {
      send(call.method, { name, arguments: args }).then(
        (result) => events.put({ result }),
        (error) => events.put({ error }),
      );
    }
    const { params, respond, result, error } = await events.next();
    if (error) throw error;
    if (result) return result;
    const state = { parked: parked.size };
    parked.set(state.parked, respond);
    const inputRequests = new Map([["upstream", { method: "elicitation/create", params }]]);
    return new InputRequired(inputRequests, state, (responses) =>
      relayHandshake(call, { state, responses }),
    );
  }

  const relay = session.description.features.era === "stateless" ? relayStateless : relayHandshake;
  return {
    capabilities: { tools: {} },
    list: (call) => send(call.method, {}),
    callTool: (call, _name, retry) => relay(call, retry),
    hides: () => false,
    listenerFor: () => undefined,
    headerParameters: () => [],
  };
}
