import type { Message } from "../model.js";
import type { Revision } from "../revisions.js";

/** A reason for which a request may be refused before its method is looked at. */
export type Irregularity = "envelope";

/** Why a request is not an ordinary one, if it is not. */
export function irregularityOf(request: Message, _revision: Revision): Irregularity | undefined {
  return request.flaw ? "envelope" : undefined;
}
