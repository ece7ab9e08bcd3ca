// A schema's `pattern`. JavaScript's own engine backtracks, so `^(\w+\s?)*$` takes hours on one
// sentence. RE2 takes linear time, and also reads what Go and Python servers write. It has no
// lookahead or backreference, so a pattern with one runs on JavaScript's engine, under a time limit.
import { RE2JS } from "re2js";
import { withinTimeLimit } from "../util/time-limit.js";
import { nativePattern } from "./keywords.js";

/** A pattern, ready for use. `test` throws if it has no verdict in time. */
export interface Pattern {
  test(text: string): boolean;
  /** It runs on the engine that backtracks. */
  backtracks?: boolean;
}

/** RE2 takes seconds to compile a pattern of a megabyte. */
const MAX_RE2_SOURCE_LENGTH = 16_384;
/** RE2's time is at worst the program's size times the text's length. Past this it is limited too. */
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
