// The command `tenon`, in a process that reports on itself: `node gateway.js gateway FLAGS`.
import { handleCommands } from "./process-state.js";

handleCommands({
  async close() {
    process.kill(process.pid, "SIGTERM");
    await command;
  },
});
const command = import("./node_modules/mcp-tenon/dist/cli.js");
