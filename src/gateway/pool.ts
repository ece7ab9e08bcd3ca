// Bounds the connections that the proxies of one server hold. A place is taken before a process
// starts, and is free only once that process has ended.
import { RpcError } from "../jsonrpc/errors.js";
import { McpCode } from "../protocol/errors.js";
import { limitText, type Limits } from "../protocol/limits.js";

/** What holds a place. */
export interface PoolMember {
  readonly usedAt: number;
  /** The id of the principal that it is for. */
  readonly party: string | undefined;
  /** What it would cost to end it now: less than nothing if it is ending, or infinity if busy. */
  readonly costOfEnding: number;
  /** Resolves once its process has ended. The reason completes the words "It was ended, as". */
  end(reason: string): Promise<void>;
}

/** The places that one limit allows. */
export class UpstreamPool {
  readonly #places = new Set<{ member: PoolMember }>();

  constructor(
    private readonly limits: Limits,
    private readonly limit: "upstreams" | "sessions",
  ) {}

  /** Gives a member a place, and the function that frees it. An idle one may have to make room. */
  async admit(member: PoolMember): Promise<() => void> {
    const places = this.#places;
    const limit = limitText(this.limits, this.limit);
    let replaced: { member: PoolMember } | undefined;
    const most = this.limits[this.limit];
    const own = [...places].filter((one) => one.member.party === member.party);
    // While others hold places, a principal gets half of them, and then has to replace its own.
    const hasItsShare =
      member.party !== undefined && own.length < places.size && own.length >= most / 2;
    if (hasItsShare || places.size >= most) {
      [replaced] = (hasItsShare ? own : [...places])
        .filter((one) => one.member !== member && one.member.costOfEnding < Infinity)
        .sort(
          ({ member: a }, { member: b }) => a.costOfEnding - b.costOfEnding || a.usedAt - b.usedAt,
        );
      if (!replaced)
        throw new RpcError(
          McpCode.LimitReached,
          hasItsShare
            ? `This caller's upstreams take half of ${limit}.`
            : `As many upstreams are in use as ${limit}.`,
        );
      places.delete(replaced);
    }
    const place = { member };
    places.add(place);
    await replaced?.member.end(`it was idle, and another needed its place within ${limit}`);
    return () => void places.delete(place);
  }
}
