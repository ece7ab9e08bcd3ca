import { serveHttp } from "mcp-tenon/node";
import { officialFixture } from "./fixture.js";

console.log((await serveHttp(officialFixture(), { port: 0, pollAfterMs: 1000 })).url);
