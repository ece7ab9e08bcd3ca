// Loaded before a subject, so that its parent can read its CPU time and its heap.
process.on("message", ({ ask }) => {
  if (ask === "cpu") {
    const { user, system } = process.cpuUsage();
    process.send(user + system);
  } else if (ask === "heap") {
    globalThis.gc();
    globalThis.gc();
    process.send(process.memoryUsage().heapUsed);
  }
});
// Unlike death by a signal, this lets `--cpu-prof` write its file.
process.on("disconnect", () => process.exit());
