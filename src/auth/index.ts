// `mcp-tenon/auth`: a resource server and an OAuth client.
export { protect, type ProtectOptions } from "./server/protect.js";
export { userLogin, type UserLogin, type UserLoginOptions } from "./client/user-login.js";
export {
  clientCredentials,
  type ClientCredentialsOptions,
  type SigningKey,
} from "./client/client-credentials.js";
export { fileStore } from "./client/file-store.js";
export type { ClientIdentity, Login, LoginStore } from "./client/store.js";
export { AuthError } from "./errors.js";
export type { AuthStep } from "./errors.js";
export type { Verify } from "./server/verifiers.js";
