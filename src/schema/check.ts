/**
 * A compiled schema. It returns what is wrong with a value, in words that a model can act on, or
 * undefined if the value is valid.
 */
export type SchemaCheck = (value: unknown) => string | undefined;

/**
 * The purpose of a schema. A handler's `input` gets its defaults filled in. A `peer` schema may
 * have patterns in another language's syntax, and parsing throws if it cannot reach a verdict.
 */
export type SchemaUse = "input" | "output" | "peer";
