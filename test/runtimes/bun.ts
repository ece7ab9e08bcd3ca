import { app } from "./app.js";

const handler = app();
const { port } = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: handler });
console.log(JSON.stringify({ port }));
