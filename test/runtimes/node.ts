import { serve } from "@hono/node-server";
import { app } from "./app.js";

const options = { hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false };
serve({ fetch: app(), ...options }, ({ port }) => console.log(JSON.stringify({ port })));
