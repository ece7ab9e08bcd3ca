import type { UpstreamTarget } from "./entry.js";

/** A shorter value would also match ordinary text. */
const MIN_MASKED_LENGTH = 8;

/** Replaces each value of a server's `env` or `headers` by its name, since any may be a secret. */
export function maskTargetSecrets(text: string, target: UpstreamTarget | undefined): string {
  if (typeof target !== "object") return text;
  const given = Object.entries<unknown>(("url" in target ? target.headers : target.env) ?? {});
  const values = given
    .map(([name, value]) => ({
      name,
      value: String(value ?? "").replace(/^(Bearer|Basic) +/i, ""),
    }))
    .filter(({ value }) => value.length >= MIN_MASKED_LENGTH)
    .sort((a, b) => b.value.length - a.value.length);
  return values.reduce((safe, { name, value }) => safe.replaceAll(value, () => `[${name}]`), text);
}
