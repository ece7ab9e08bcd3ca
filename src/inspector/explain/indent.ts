const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Deeper levels are not indented further, or the output would grow with the square of the depth. */
const DEEPEST = 24;

/** The tokens of a JSON text with the white space that lays them out. Nothing if it is not JSON. */
export function layOut(text: string): string[] | undefined {
  try {
    JSON.parse(text);
    let depth = 0;
    const newLine = (): string => `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
    return (text.match(TOKEN) ?? []).flatMap((token) => {
      if (token === "{" || token === "[") depth++;
      if (token === "}" || token === "]") depth--;
      if (token === "{" || token === "[" || token === ",") return [token + newLine()];
      if (token === "}" || token === "]") return [newLine() + token];
      return [token === ":" ? ": " : token];
    });
  } catch {
    return undefined;
  }
}

/** A message, indented. Unlike a round trip through values, it keeps large ids and repeated keys. */
export function indentJson(text: string): string {
  return layOut(text)?.join("") ?? text;
}
