// The fast-check arbitraries that the fuzz targets and the property tests share.
import fc, { type Arbitrary } from "fast-check";

/** Text that has tripped parsers: quotes, line ends, and the marks of JSON, URIs and terminals. */
const AWKWARD = [
  ...'aZ07"\\{}[],:;=?&#/%+*.-_ \t\r\n\0\x1b\x7f\x9b\u2028\u202e\ufeff\ufffdé退😀',
  ...["\r\n", "\ud800", "%2F", "%ff", "null", "1e400", "__proto__", "toString", "</script>"],
];
const NUMBERS = [0, 1, 2, -1, 1.5, 202, 404, -32602, 2 ** 53 - 1, 2 ** 53, 1e21];

/** The type of the values that an arbitrary generates. */
export type ValueOf<A> = A extends Arbitrary<infer T> ? T : never;

/** A plain object. `fc.record` also makes objects without a prototype, which compare unequal. */
export function record<T>(model: { [K in keyof T]: Arbitrary<T[K]> }): Arbitrary<T> {
  return fc.record(model, { noNullPrototype: true }) as Arbitrary<T>;
}

/** A list of any length in the range. By default, fast-check stays near the lower end. */
export function listOf<T>(item: Arbitrary<T>, minLength: number, maxLength: number) {
  return fc.array(item, { minLength, maxLength, size: "max" });
}

/** A choice among pairs of a weight and an arbitrary. It shrinks towards the first pair. */
export function weighted<T>(...choices: [number, Arbitrary<T>][]): Arbitrary<T> {
  const arbitraries = choices.map(([weight, arbitrary]) => ({ weight, arbitrary }));
  return fc.oneof({ withCrossShrink: true }, ...arbitraries);
}

/** A value in one case out of `count`, and undefined in the others. */
export function sometimes<T>(count: number, value: Arbitrary<T>): Arbitrary<T | undefined> {
  return weighted<T | undefined>([count - 1, fc.constant(undefined)], [1, value]);
}

/** True in one case out of `count`. */
export const oneIn = (count: number) => sometimes(count, fc.constant(true)).map(Boolean);

/** A position in something whose length is not known yet. It is used modulo that length. */
export const position = fc.noBias(fc.nat(2 ** 20));

/** The item at a generated position. The list must not be empty. */
export const itemAt = <T>(items: readonly T[], at: number): T => items[at % items.length]!;

/** A string that is joined from the given pieces. */
export function stringOf(pieces: readonly string[], minPieces: number, maxPieces: number) {
  return listOf(fc.constantFrom(...pieces), minPieces, maxPieces).map((list) => list.join(""));
}

/** Awkward text, mixed with the words of a grammar. */
export function awkwardText(words: readonly string[] = AWKWARD, maxPieces = 6): Arbitrary<string> {
  const piece = weighted([2, fc.constantFrom(...words)], [1, fc.constantFrom(...AWKWARD)]);
  return listOf(piece, 0, maxPieces).map((list) => list.join(""));
}

/** Replaces lone surrogates, as encoding to UTF-8 does. */
export const wellFormed = (text: string): string => String(Buffer.from(text));

/** A JSON value that is built from the given leaves and keys, and is at most `depth` deep. */
export function jsonOf(
  leaf: Arbitrary<unknown>,
  key: Arbitrary<string>,
  depth: number,
): Arbitrary<unknown> {
  if (depth === 0) return leaf;
  const member = jsonOf(leaf, key, depth - 1);
  const object = listOf(fc.tuple(key, member), 0, 3).map((pairs) => Object.fromEntries(pairs));
  return weighted([2, leaf], [1, listOf(member, 0, 3)], [1, object]);
}

/** A JSON value with awkward strings, numbers and keys. */
export function awkwardJson(depth = 3): Arbitrary<unknown> {
  const leaf = weighted<unknown>(
    [1, fc.constantFrom(null, true, false)],
    [1, fc.constantFrom(...NUMBERS)],
    [2, awkwardText()],
  );
  return jsonOf(leaf, awkwardText(["id", "name", "type", "toString"], 1), depth);
}

/** Sizes for `splitBytes`, zero among them. Each list keeps to one or two of the given maxima. */
export function chunkSizesUpTo(...maxima: number[]): Arbitrary<number[]> {
  const sizes = maxima.map((max) => fc.nat(max));
  const mixes = sizes.flatMap((one) => sizes.map((other) => fc.oneof(one, other)));
  return fc.oneof(...mixes.map((size) => listOf(size, 0, 40)));
}

/** Cuts bytes into chunks of the given sizes, in rotation. With no size above 0, there is one. */
export function splitBytes(bytes: Uint8Array, sizes: readonly number[]): Uint8Array[] {
  if (!sizes.some((size) => size > 0)) return [bytes];
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1)!.length)
    chunks.push(bytes.subarray(at, at + itemAt(sizes, chunks.length)));
  return chunks;
}

type Sequence = string | unknown[];

/** Copies of a sequence with one slice removed: all of it, then each half, each quarter, ... */
function* withoutSlices<T extends Sequence>(whole: T): Generator<T> {
  for (let size = whole.length; size > 0; size >>= 1)
    for (let at = 0; at < whole.length; at += size)
      yield whole.slice(0, at).concat(whole.slice(at + size) as never) as T;
}

class SliceShrinker<T extends Sequence> extends fc.Arbitrary<T> {
  constructor(private readonly source: Arbitrary<T>) {
    super();
  }

  // A value's context is the source's own value, until a slice has been removed from it.
  generate(random: fc.Random, bias: number | undefined): fc.Value<T> {
    const generated = this.source.generate(random, bias);
    return new fc.Value(generated.value, generated);
  }

  canShrinkWithoutContext(_value: unknown): _value is T {
    return false;
  }

  shrink(value: T, generated?: fc.Value<T>): fc.Stream<fc.Value<T>> {
    const sliced = fc.stream(withoutSlices(value)).map((rest) => new fc.Value(rest, undefined));
    if (!generated) return sliced;
    return this.source
      .shrink(value, generated.context)
      .map((smaller) => new fc.Value(smaller.value, smaller))
      .join(sliced);
  }
}

/**
 * Generates what `source` does, and shrinks further by removing characters or items. A damaged
 * document otherwise shrinks only to a whole document with less damage. Use it where the property
 * holds for any string or list.
 */
export function shrinkBySlices<T extends Sequence>(source: Arbitrary<T>): Arbitrary<T> {
  return new SliceShrinker(source);
}
