// Text and JSON for the property tests. The text holds no line break and no lone surrogate.
import fc from "fast-check";
import { jsonOf, stringOf } from "../../bench/fuzz/arbitraries.js";

const CHARACTERS = [...'aZ0 "\\\u2028é退😀{]:\t'];

export const text = (maxLength = 8) => stringOf(CHARACTERS, 0, maxLength);

const scalar = fc.oneof(fc.constantFrom(null, true, false, 0, -1, 1.5, 2 ** 53), text());
export const json = jsonOf(fc.oneof(scalar, fc.constantFrom([], {})), text(), 3);
