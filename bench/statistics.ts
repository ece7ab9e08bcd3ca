const ascending = (values: readonly number[]): number[] => values.toSorted((a, b) => a - b);

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export function median(values: readonly number[]): number {
  const sorted = ascending(values);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** The smallest value that this many in a hundred of the values do not exceed. */
export const percentile = (values: readonly number[], percent: number): number =>
  ascending(values)[Math.ceil((values.length * percent) / 100) - 1]!;
