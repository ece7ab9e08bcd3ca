/** Says what is wrong with a value, in words that a model can act on, or nothing if it is valid. */
export type Check = (value: unknown) => string | undefined;

/**
 * What a schema is for. The input of a handler gets its defaults. A peer's schema may have patterns
 * in another language's syntax, and parsing throws where it has no verdict.
 */
export type SchemaUse = "input" | "output" | "peer";
