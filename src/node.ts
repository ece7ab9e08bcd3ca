// `mcp-tenon/node`: what needs processes or sockets.
export { connect } from "./connect.js";
export { serveHttp } from "./transports/http/server/serve-http.js";
export type { Listening, ServeHttpOptions } from "./transports/http/server/serve-http.js";
export {
  nodeHandler,
  type NodeHandler,
  type NodeRequest,
} from "./transports/http/server/node-handler.js";
export type { StdioTarget } from "./transports/stdio/client.js";
export { serveStdio, type StdioOptions } from "./transports/stdio/server.js";
export { recordTraffic } from "./transcript/record-traffic.js";
export type { FastifyReplyLike, FastifyRequestLike } from "./util/http/fastify.js";
