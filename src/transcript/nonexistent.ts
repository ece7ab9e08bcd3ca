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
  /** This date lies between two revisions, so a comparison of ranges takes it for one. */
  betweenVersion: "2025-08-01",
  event: "tenon-check-no-such-event",
  resultType: "com.example.tenon-check/no-such-type",
  /**
   * RFC 2606 reserves `.invalid`, so this is never a real site. It is sent, but never contacted.
   */
  domain: "tenon-check.invalid",
} as const;

/** The versions that no revision has. */
export const NONEXISTENT_VERSIONS: readonly string[] = [
  NONEXISTENT.version,
  NONEXISTENT.ancientVersion,
  NONEXISTENT.betweenVersion,
];

/**
 * The start of a text that a probe puts in one request only. A rule can then tell whose value a
 * result holds.
 */
export const MARKER = "tenon-check-";

/**
 * The start of the paths that the mock server names in links. A client has no reason to fetch them,
 * and the rules about MCP's own requests pass over all that is under `.well-known`.
 */
export const LINK_PATH = "/.well-known/tenon-check/";

/** The value that a probe's answer to a form gives to a field that does not take it. */
export const INVALID_FIELD_VALUE = `${MARKER}not-allowed`;
