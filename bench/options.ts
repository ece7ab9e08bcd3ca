// Helpers for the command-line flags of the benchmark, the soak and the fuzzers.

/** Ends the run with a message about its flags. */
export function usageError(message: string): never {
  console.error(message);
  process.exit(2);
}

/** The items that a comma-separated list names. A name may end with `*`. No list means all. */
export function pick<T extends { name: string }>(all: T[], list: string | undefined): T[] {
  if (list === undefined) return all;
  const picked = list.split(",").flatMap((wanted) => {
    const found = all.filter(({ name }) =>
      wanted.endsWith("*") ? name.startsWith(wanted.slice(0, -1)) : name === wanted,
    );
    if (found.length > 0) return found;
    return usageError(`There is no "${wanted}". There are: ${all.map((x) => x.name).join(", ")}.`);
  });
  return all.filter((item) => picked.includes(item));
}

export function positive(flag: string, text: string): number {
  return Number(text) > 0 ? Number(text) : usageError(`--${flag} takes a number above zero.`);
}
