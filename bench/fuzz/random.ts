// Seeded choices, and the mutations that all targets share.

/** Text that has tripped parsers: quotes, line ends, marks of JSON, URIs and terminals. */
const AWKWARD = [
  ...'"\\{}[],:;=?&#/%+*.-_ \t\r\n\0\x1b\x7f\x9b\u2028\u202e\ufeff\ufffdé退😀aZ07',
  ...["\r\n", "\ud800", "%2F", "%ff", "null", "1e400", "__proto__", "toString", "</script>"],
];
const NUMBERS = [0, 1, 2, -1, 1.5, 202, 404, -32602, 2 ** 53 - 1, 2 ** 53, 1e21];

/** The same seed always gives the same choices. */
export class Random {
  constructor(private state: number) {
    this.state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
  }

  /** A whole number from zero up to `bound`, which is left out. */
  below(bound: number): number {
    let mixed = (this.state = (this.state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return Math.floor((((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }

  list<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]!);
  }

  /** Awkward text, mixed with the words of a grammar. */
  text(words: readonly string[] = AWKWARD, most = 6): string {
    return this.list(0, most, () => this.pick(this.oneIn(3) ? AWKWARD : words)).join("");
  }

  json(depth = 3): unknown {
    const kind = this.below(depth > 0 ? 6 : 4);
    if (kind === 0) return this.pick([null, true, false]);
    if (kind === 1) return this.pick(NUMBERS);
    if (kind <= 3) return this.text();
    const items = this.list(0, 3, () => this.json(depth - 1));
    const key = (): string => this.text(["id", "name", "type", "toString"], 1);
    return kind === 4 ? items : Object.fromEntries(items.map((item) => [key(), item]));
  }

  /** Text with a few stretches replaced, doubled or cut out. */
  mutateText(text: string, words?: readonly string[]): string {
    for (let edits = 1 + this.below(3); edits > 0; edits--) {
      const start = this.below(text.length + 1);
      const old = text.slice(start, start + this.below(8));
      const fresh = this.pick(["", old + old, this.text(words, 2)]);
      text = text.slice(0, start) + fresh + text.slice(start + old.length);
    }
    return text;
  }

  /** A copy in which one member, at any depth, is changed or gone. */
  mutateJson(value: unknown): unknown {
    const members = typeof value === "object" && value ? Object.entries(value) : [];
    if (members.length === 0 || this.oneIn(8))
      return typeof value === "string" && this.oneIn(2) ? this.mutateText(value) : this.json(2);
    const nested = members.filter(([, member]) => typeof member === "object");
    const chosen = this.pick(nested.length > 0 && this.oneIn(2) ? nested : members);
    if (this.oneIn(8)) members.splice(members.indexOf(chosen), 1);
    else chosen[1] = this.mutateJson(chosen[1]);
    return Array.isArray(value) ? members.map(([, item]) => item) : Object.fromEntries(members);
  }

  /** A message that is wrong in one value or, less often, in its syntax. */
  mutateMessage(text: string): string {
    if (this.oneIn(6)) return this.mutateText(text);
    try {
      return JSON.stringify(this.mutateJson(JSON.parse(text)));
    } catch {
      return this.mutateText(text);
    }
  }

  /** JSON text in which one string or number is replaced by lists or objects nested this deep. */
  deepened(text: string, depth: number): string {
    const [open, close] = this.pick([
      ["[", "]"],
      ['{"properties":', "}"],
    ]);
    const chosen = this.pick([...text.matchAll(/(?<=":)("[^"\\]*"|\d+)/g), undefined]);
    if (!chosen) return text;
    const nested = `${open.repeat(depth)}0${close.repeat(depth)}`;
    return text.slice(0, chosen.index) + nested + text.slice(chosen.index + chosen[0].length);
  }

  /** Bytes cut into chunks, from empty ones to large ones. */
  chunks(bytes: Uint8Array): Uint8Array[] {
    const chunks = [];
    const sizes = this.list(1, 2, () => this.pick([2, 8, 64, 20_000]));
    for (let at = 0; at < bytes.length;)
      chunks.push(bytes.subarray(at, (at += this.below(this.pick(sizes)))));
    return chunks;
  }
}
