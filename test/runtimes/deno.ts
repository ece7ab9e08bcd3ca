import { app } from "./app.js";

const handler = app();
const { addr } = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
console.log(JSON.stringify({ port: addr.port }));
