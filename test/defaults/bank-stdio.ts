import { serveStdio } from "mcp-tenon/node";
import { bank } from "./bank.js";

await serveStdio(bank(console.error, JSON.parse(process.argv[2])));
