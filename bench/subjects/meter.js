// Loaded before a subject, so that its parent can read its CPU time and its heap.
process.on("message", async ({ ask }) => {
  if (ask === "cpu") {
    const { user, system } = process.cpuUsage();
    process.send(user + system);
  } else if (ask === "heap") {
    // Finalizers and short timers let go of more, but only between collections.
    for (let pass = 0; pass < 5; pass++) {
      await new Promise((resolve) => setTimeout(resolve, 300));
      globalThis.gc();
    }
    process.send(process.memoryUsage().heapUsed);
  }
});
// Unlike death by a signal, this lets `--cpu-prof` write its file.
process.on("disconnect", () => process.exit());
