/** Something that a model API or a host does, with the page that says so. */
export interface Fact<Value> {
  value: Value;
  /** The URL of that page, or of the file in the makers' own repository. */
  source: string;
  /** This is set if the fact comes from users' reports, and was not read in the makers' own docs. */
  reported?: true;
  /** The version of the host that was run and seen to do this. The source is then its repository. */
  confirmed?: string;
  /** Why the fact may not hold for a given user. `tenon lint` then only warns. */
  caveat?: string;
}

/** Returns a function that makes facts which have one source. */
export const factFrom =
  (source: string, known?: Omit<Fact<unknown>, "value" | "source">) =>
  <const Value>(value: Value): Fact<Value> => ({ value, source, ...known });
