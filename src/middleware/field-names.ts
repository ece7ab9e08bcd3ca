/** Says whether a field with this name is one of those to hide. */
export type FieldMatcher = (name: string) => boolean;

/** Makes a matcher for these names. Case, `-` and `_` do not matter. */
export function fieldMatcher(names: readonly string[]): FieldMatcher {
  const folded = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");
  const known = new Set(names.map(folded));
  return (name) => known.has(folded(name));
}
