// `mcp-tenon/auth`: a resource server and an OAuth client.
export { protect, type ProtectOptions } from "./server/protect.js";
export { userLogin, type UserLogin, type UserLoginOptions } from "./client/user-login.js";
export { clientCredentials, type ClientCredentialsOptions } from "./client/client-credentials.js";
export {
  enterpriseLogin,
  type EnterpriseLoginOptions,
  type IdentityProvider,
} from "./client/enterprise-login.js";
export { workloadIdentity, type WorkloadIdentityOptions } from "./client/workload-identity.js";
export type { SigningKey } from "./client/client-authentication.js";
export type { DpopOptions } from "./dpop/scheme-policy.js";
export { fileStore } from "./client/file-store.js";
export type { ClientIdentity, Login, LoginStore } from "./client/store.js";
export { AuthError } from "./errors.js";
export type { AuthStep } from "./errors.js";
export type { Verify } from "./server/verifiers.js";
