import type { Arbitrary } from "fast-check";

/** Records a value that a case derives from its input, to print if it fails. Returns the value. */
export type Note = <T>(name: string, value: T) => T;

/** A property that the fuzzer tries on generated inputs. */
export interface Target<Input = unknown> {
  name: string;
  input: Arbitrary<Input>;
  /** Throws if Tenon gets the input wrong. It must not change the input, which is shrunk later. */
  check(input: Input, note: Note): void | Promise<void>;
}

/** Infers the type of a target's input from its arbitrary. */
export const defineTarget = <Input>(target: Target<Input>): Target<Input> => target;
