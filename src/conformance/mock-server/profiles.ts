// The conditions under which scenarios run, and a value that several of them share.
import { dig } from "../../transcript/json.js";
import { SESSIONS, STATELESS, TASKS_EXTENSION_ID } from "../../transcript/revisions.js";
import type { ClientProfile } from "./server.js";

/** Text that changes if it is trimmed, parsed, re-encoded or cut inside a character. */
export const OPAQUE_TEXT = ' {"b": 1.0, "a":"é+退款/🪵=="} %41 ';

/** Whether a run is in the stateless revision. */
export const isStatelessRun = ({ revision }: ClientProfile): boolean => revision === STATELESS;

/** Whether a run is in a handshake revision. */
export const isHandshakeRun = (profile: ClientProfile): boolean => !isStatelessRun(profile);

/** Whether a run has HTTP sessions. */
export const isSessionRun = ({ revision, transport }: ClientProfile): boolean =>
  transport === "http" && SESSIONS.includes(revision);

/** Whether a client declared the tasks extension. */
export const declaresTasks = ({ capabilities }: Pick<ClientProfile, "capabilities">): boolean =>
  Boolean(dig(capabilities, "extensions", TASKS_EXTENSION_ID));
