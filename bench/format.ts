// How the soak and the fuzzers write their figures.

export const MiB = 2 ** 20;

export const formatMiB = (bytes: number): string => `${(bytes / MiB).toFixed(1)} MiB`;
export const formatCount = (count: number): string => Math.round(count).toLocaleString("en-US");
