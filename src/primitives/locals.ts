// The type of `context.locals` on a server.
import type { JsonObject } from "../util/json/values.js";

/**
 * The locals that a server declares, or any names at all if it declares none. The default cannot
 * simply be `JsonObject`: an interface is not assignable to that, so a helper that takes a plain
 * `Server` would refuse a server with locals. This is a lookup, and not a conditional type, because
 * the compiler can then see that a server with more locals may stand in for one with fewer.
 */
export type LocalsOf<Locals> = (Record<string, Locals> & {
  undeclared: JsonObject;
})[[keyof Locals] extends [never] ? "undeclared" : string];

/**
 * Is empty unless two servers give one of their locals different types. A mounted server may have
 * more locals than the outer one, since its own middleware can fill them.
 */
export type MountableOn<Outer, Inner> = {
  [
    Name in keyof Outer & keyof Inner as Outer[Name] extends Inner[Name]
      ? never
      : `The two servers have different types for locals.${Name & string}`
  ]: never;
};
