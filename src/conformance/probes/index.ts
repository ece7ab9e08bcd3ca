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

/** Listens a little longer, for what a server sends after it should have stopped. */
const lastWords: Probe = {
  name: "last words",
  async run({ caller }) {
    await pause(LAST_WORDS_MS);
    await caller.fence();
  },
};

/** The name of the handshakes for versions that do not exist, each on a connection of its own. */
export const VERSION_OFFERS = "version offers";

/** What comes first on a revision's first connection. */
export const SURVEY: Probe[] = [eventStreams, lists];

/** The rest of that connection, on which a client with every capability uses every feature. */
export const TOUR: Probe[] = [
  subscribe,
  // Only a change that follows the subscription has to be announced.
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

/** The second connection, on which a client with no capabilities gets things wrong. */
export const ORDEAL: Probe[] = [
  toolsAnew,
  { ...bareCalls, when: ({ caller }) => !caller.stateless },
  ...httpProbes,
  ...envelopeProbes,
  missingTerms,
  sessionIds,
];
