// A stdio server that writes until its client is behind, and says on stderr how the wait goes.
import { Server } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const server = new Server({ name: "flood", version: "1" });
const binding = server.bind();
const accept = binding.accept.bind(binding);
let reply;
binding.accept = (given, options) => accept((reply = given), options);
await serveStdio({ bind: () => binding });

for (let round = 0; round < 2; round++) {
  while (!reply.caughtUp()) reply.send("x".repeat(100_000));
  console.error(reply.caughtUp() === reply.caughtUp() ? "behind" : "not shared");
  await reply.caughtUp();
  console.error(reply.caughtUp() ? "still behind" : "free");
  if (round === 0) await new Promise((resolve) => process.stdin.once("data", resolve));
}
