import { expect, test } from "vitest";
import { soon, taskServer } from "./support.js";

test("a call that is given up cancels its task, even if the client closes at once", async () => {
  const { client, run } = await taskServer();
  const stop = new AbortController();
  const onProgress = () => stop.abort(new Error("Enough."));
  const call = client.callTool("hold", {}, { signal: stop.signal, onProgress });
  const { context } = await run();
  context.progress(1);
  await expect(call.finally(() => client.close())).rejects.toThrow("Enough.");
  await soon(() => expect(context.signal.aborted).toBe(true));
});
