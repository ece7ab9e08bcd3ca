import { memoryStore } from "../../src/cluster/memory.js";
import { sharedBehaviour } from "./behaviour.js";
import { connectTo } from "./memory-connection.js";

sharedBehaviour(async () => {
  const store = memoryStore();
  return [connectTo(store), connectTo(store)];
});
