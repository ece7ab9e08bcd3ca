// Compiles a schema's `pattern`. JavaScript's own engine backtracks, so `^(\w+\s?)*$` takes hours
// on one sentence. RE2 takes linear time, and also reads the syntax of Go and Python servers. It
// has no lookahead or backreference, so a pattern with one runs on JavaScript's engine, under a
// time limit.
import { RE2JS } from "re2js";
import { withinTimeLimit } from "../util/time-limit.js";
import { nativePattern } from "./keywords.js";

/** A compiled pattern. `test` throws if it runs out of time. */
export interface Pattern {
  test(text: string): boolean;
  /** Whether the pattern runs on JavaScript's backtracking engine. */
  backtracks?: boolean;
}

/** RE2 takes seconds to compile a pattern of a megabyte. */
const MAX_RE2_SOURCE_LENGTH = 16_384;
/**
 * RE2 takes at worst the program's size times the text's length. Above this, it has a time limit.
 */
const MAX_UNTIMED_STEPS = 1_000_000;

function tryCompile<T>(compile: () => T): T | undefined {
  try {
    return compile();
  } catch {
    return undefined;
  }
}

/** Python writes the end of the text as `\Z`, and `{0,3}` as `{,3}`. */
function fromPython(source: string): string {
  return source.replace(
    /\\.|\{,(?=\d+\})/gs,
    (part) => ({ "\\Z": "\\z", "{,": "{0," })[part] ?? part,
  );
}

/** Compiles a pattern. Throws if no engine can read it. */
export function compilePattern(source: string): Pattern {
  const standard = tryCompile(() => new RegExp(source, "u"));
  const linear =
    source.length <= MAX_RE2_SOURCE_LENGTH &&
    tryCompile(() => RE2JS.compile(RE2JS.translateRegExp(standard ?? fromPython(source))));
  if (linear) {
    const maxUntimedLength = MAX_UNTIMED_STEPS / linear.programSize();
    return {
      test: (text) =>
        text.length <= maxUntimedLength
          ? linear.test(text)
          : withinTimeLimit(text.length, () => linear.test(text)),
    };
  }
  const native = nativePattern(source);
  return {
    backtracks: true,
    test: (text) => withinTimeLimit(text.length, () => native.test(text)),
  };
}
