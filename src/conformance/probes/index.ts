import { pause } from "../probe-client/time.js";
import { envelopeProbes, missingTerms } from "./envelopes.js";
import {
  eventStreams,
  madeUpCompletion,
  prompts,
  reads,
  subscribe,
  unsubscribe,
} from "./features.js";
import { httpProbes, sessionIds } from "./http.js";
import { lists, listsAgain, madeUpCursors, secondConnection, toolsAnew } from "./lists.js";
import type { Probe } from "./probe.js";
import { oddRetries } from "./rounds.js";
import { tasks } from "./tasks.js";
import {
  bareCalls,
  cancelledCall,
  invalidCalls,
  logLevels,
  noArguments,
  validCalls,
} from "./tools.js";

const LAST_WORDS_MS = 120;

/** Waits a little longer, to catch messages that a server sends after it should have stopped. */
const lastWords: Probe = {
  name: "last words",
  async run({ caller }) {
    await pause(LAST_WORDS_MS);
    await caller.fence();
  },
};

/**
 * The name of the step that sends `initialize` for nonexistent versions, each on a new connection.
 */
export const VERSION_OFFERS = "version offers";

/** The probes that run first on a revision's first connection, to learn what the server has. */
export const SURVEY: Probe[] = [eventStreams, lists];

/**
 * The other probes of the first connection, where a client with every capability uses each feature.
 */
export const TOUR: Probe[] = [
  subscribe,
  // The lists are fetched again, as only a change after the subscription has to be announced.
  { ...listsAgain, when: ({ caller }) => caller.stateless },
  validCalls,
  reads,
  prompts,
  unsubscribe,
  { ...bareCalls, when: ({ caller }) => caller.stateless },
  logLevels,
  oddRetries,
  tasks,
  cancelledCall,
  noArguments,
  invalidCalls,
  madeUpCompletion,
  madeUpCursors,
  listsAgain,
  secondConnection,
  lastWords,
];

/** The probes of the second connection, where a client with no capabilities sends invalid input. */
export const ORDEAL: Probe[] = [
  toolsAnew,
  { ...bareCalls, when: ({ caller }) => !caller.stateless },
  ...httpProbes,
  ...envelopeProbes,
  missingTerms,
  sessionIds,
];
