// `mcp-tenon/auth`: a resource server and an OAuth client.
export { protect, type ProtectOptions } from "./server/protect.js";
export { AuthError } from "./errors.js";
