// An event or a timer calls its listener in the async context of whatever set it going. On a server
// that is a socket or another request, so an application's `AsyncLocalStorage` would read wrongly.
// A promise's reaction runs in the context that registered it. That holds on every runtime, needs
// no import, and costs far less than `AsyncResource.bind`.

/**
 * Gives a function that has `action` run once, in the async context that is current now. The action
 * runs as a microtask, ahead of any that is queued after the function was called.
 */
export function inCurrentContext(action: () => void): () => void {
  let trigger!: () => void;
  void new Promise<void>((resolve) => (trigger = resolve)).then(action);
  return trigger;
}
