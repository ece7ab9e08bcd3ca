// In the handshake era a server asks for input by sending JSON-RPC requests of its own. They go
// where the answer to the client's request will go, and the session takes the responses.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/client/elicitation
import { encode } from "../../jsonrpc/codec.js";
import { PendingRequests } from "../../jsonrpc/pending.js";
import type { InputRequest, InputResponse } from "../../protocol/input-requests.js";
import { limitText } from "../../protocol/limits.js";
import { inputRequestToWire } from "../../protocol/wire.js";
import { messageOf } from "../../util/text.js";
import type { ServerCall } from "./call.js";
import type { ServerSession } from "./session.js";

/** Sends input requests all at once, and waits until each has a response or has failed. */
export async function sendInputRequests(
  call: ServerCall,
  session: ServerSession,
  inputRequests: ReadonlyMap<string, InputRequest>,
): Promise<Map<string, InputResponse>> {
  const responses = [...inputRequests].map(
    async ([key, request]): Promise<[string, InputResponse]> => {
      try {
        return [key, { answer: await send(call, session, request) }];
      } catch (error) {
        return [key, { refusal: messageOf(error) }];
      }
    },
  );
  return new Map(await Promise.all(responses));
}

function send(call: ServerCall, session: ServerSession, request: InputRequest): Promise<unknown> {
  const { limits } = call.server;
  const sent = (session.sentRequests ??= new PendingRequests());
  const id = session.newRequestId();
  const withdraw = (reason: string): void => {
    const waiter = sent.take(id);
    if (waiter) call.notify("notifications/cancelled", { requestId: id, reason });
    waiter?.reject(new Error(reason));
  };
  const tooLate = `no answer came within ${limitText(limits, "questionMs")}`;
  const timer = setTimeout(withdraw, limits.questionMs, tooLate);
  const withdrawals = (call.withdrawals ??= new Set()).add(withdraw);
  return new Promise((resolve, reject) => {
    sent.waiters.set(id, { resolve, reject });
    const { method, params } = inputRequestToWire(request, call.settings.features);
    if (!call.send(encode({ kind: "request", id, method, params })))
      withdraw("it is not reading a stream on which it could be asked");
  }).finally(() => {
    sent.take(id);
    clearTimeout(timer);
    withdrawals.delete(withdraw);
  });
}
