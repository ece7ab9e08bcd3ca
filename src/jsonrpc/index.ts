export { decode, encode } from "./codec.js";
export type { Decoded, Id, Invalid, Message, Params } from "./codec.js";
export { ErrorCode, RpcError, type ErrorObject } from "./errors.js";
