import type { Route } from "./entry.js";

/** A shorter value would match innocent text. */
const SHORTEST_MASKED = 8;

/** Text with a name in place of each value that a server was given, as any may be a secret. */
export function masked(text: string, route: Route | undefined): string {
  if (typeof route !== "object") return text;
  const given = Object.entries<unknown>(("url" in route ? route.headers : route.env) ?? {});
  const values = given
    .map(([name, value]) => ({
      name,
      value: String(value ?? "").replace(/^(Bearer|Basic) +/i, ""),
    }))
    .filter(({ value }) => value.length >= SHORTEST_MASKED)
    .sort((a, b) => b.value.length - a.value.length);
  return values.reduce((safe, { name, value }) => safe.replaceAll(value, () => `[${name}]`), text);
}
