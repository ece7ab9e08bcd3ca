const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Indentation stops at this depth, or the output would grow with the square of the depth. */
const MAX_INDENT_DEPTH = 24;

/** Splits JSON text into tokens that carry their indentation. Other text gives `undefined`. */
export function indentedTokens(text: string): string[] | undefined {
  try {
    JSON.parse(text);
    let depth = 0;
    const newLine = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT_DEPTH))}`;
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

/**
 * Indents a message. Unlike parsing and printing it again, this keeps long ids and repeated keys.
 */
export function indentJson(text: string): string {
  return indentedTokens(text)?.join("") ?? text;
}
