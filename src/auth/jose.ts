import type * as Jose from "jose";

/** Loads `jose`, which only the users of JWTs have to install. */
export async function loadJose(purpose: string): Promise<typeof Jose> {
  try {
    return await import("jose");
  } catch (cause) {
    throw new Error(`${purpose} needs the package "jose". Run: npm install jose`, { cause });
  }
}
