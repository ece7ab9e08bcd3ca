const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\]|::1)$/i;

/** Whether a host name or address is this machine's own. */
export function isLoopback(name: string): boolean {
  return LOOPBACK.test(name);
}
