/**
 * Names that no server has. Probes use them and rules recognise them, so a rule knows from the
 * transcript alone that a refusal was due, and a server's author sees in a log who asked.
 */
export const MADE_UP = {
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
  /** RFC 2606 keeps `.invalid` from ever being a real site. It is sent in a header, not visited. */
  domain: "tenon-check.invalid",
} as const;
