/**
 * Names and values that no server has. The probes send them and the rules recognise them, so a rule
 * can tell from the transcript alone that the request should have been refused. The `tenon-check`
 * in a name also shows a server's author where a logged request came from.
 */
export const NONEXISTENT = {
  method: "tenon-check/no-such-method",
  notification: "notifications/tenon-check/no-such-notification",
  name: "tenon-check-no-such-name",
  uri: "tenon-check://no-such-resource",
  cursor: "tenon-check-no-such-cursor",
  session: "tenon-check-no-such-session",
  task: "tenon-check-no-such-task",
  state: "tenon-check-no-such-state",
  token: "tenon-check-no-such-token",
  version: "2099-01-01",
  ancientVersion: "1999-01-01",
  /**
   * RFC 2606 reserves `.invalid`, so this is never a real site. It is sent, but never contacted.
   */
  domain: "tenon-check.invalid",
} as const;
