// A batch is served member by member, and its answers go back as one array. Only one revision has
// batches.
// Spec: https://modelcontextprotocol.io/specification/2025-03-26/basic#batching
import { encode, type Decoded } from "../../jsonrpc/codec.js";
import { ErrorCode, invalidRequest } from "../../jsonrpc/errors.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import type { Reply } from "../transport.js";
import { refuse, type RequestSource } from "./request-source.js";

/** Has each member of a batch served with a reply of its own, and gathers the answers. */
export function serveBatch(
  batch: Decoded[],
  source: RequestSource,
  limits: Limits,
  serveMember: (message: Decoded, reply: Reply) => void,
): void {
  const features = source.session?.settings?.features;
  if (!features?.batches) {
    const why = features
      ? `revision ${features.revision} has no batches`
      : "a batch needs a session whose revision has them";
    return refuse(source, null, invalidRequest(`${why}; send each message by itself`));
  }
  if (batch.length > limits.inFlight) {
    const error = invalidRequest(`the batch is longer than ${limitText(limits, "inFlight")}`);
    return refuse(source, null, error);
  }
  const answers: string[] = [];
  let open = batch.length;
  let room = limits.messageBytes;
  for (const message of batch) {
    serveMember(message, {
      send: (text) => source.reply.send(text),
      pending: (work) => source.reply.pending?.(work),
      end(text) {
        if (text !== undefined && text.length >= room && message.kind === "request") {
          const error = {
            code: ErrorCode.InternalError,
            message: `The batch's answers are larger than ${limitText(limits, "messageBytes")}. This request was served, and may have taken effect.`,
          };
          answers.push(encode({ kind: "error", id: message.id, error }));
        } else if (text !== undefined) {
          room -= text.length + 1;
          answers.push(text);
        }
        // Each answer is encoded by itself, so that one which cannot be sent fails alone.
        if (--open === 0)
          source.reply.end(answers.length > 0 ? `[${answers.join(",")}]` : undefined);
      },
    });
  }
}
