import type * as Jose from "jose";

/** Loads `jose`, an optional package that is needed only to verify or sign JWTs. */
export async function loadJose(purpose: string): Promise<typeof Jose> {
  try {
    return await import("jose");
  } catch (cause) {
    throw new Error(`${purpose} needs the package "jose". Run: npm install jose`, { cause });
  }
}
