import { pause } from "../probe-client/time.js";
import { envelopeProbes, missingMetaProbe } from "./envelopes.js";
import {
  eventStreamsProbe,
  promptsProbe,
  readsProbe,
  subscribeProbe,
  unknownCompletionProbe,
  unsubscribeProbe,
} from "./features.js";
import { httpProbes, sessionIdsProbe } from "./http.js";
import {
  invalidCursorsProbe,
  listsAgainProbe,
  listsProbe,
  relistToolsProbe,
  secondConnectionProbe,
} from "./lists.js";
import { oddRetriesProbe } from "./multi-round-trip.js";
import type { Probe } from "./probe.js";
import { tasksProbe } from "./tasks.js";
import {
  bareCallsProbe,
  cancelledCallProbe,
  invalidCallsProbe,
  logLevelsProbe,
  noArgumentsProbe,
  validCallsProbe,
} from "./tools.js";

const LATE_MESSAGES_MS = 120;

/** Waits a little longer, to catch messages that a server sends after it should have stopped. */
const lateMessagesProbe: Probe = {
  name: "last words",
  async run({ client }) {
    await pause(LATE_MESSAGES_MS);
    await client.roundTrip();
  },
};

/**
 * The name of the step that sends `initialize` for nonexistent versions, each on a new connection.
 */
export const VERSION_OFFERS = "version offers";

/** The probes that run first on a revision's first connection, to learn what the server has. */
export const LISTING_PROBES: Probe[] = [eventStreamsProbe, listsProbe];

/**
 * The other probes of the first connection, where a client with every capability uses each feature.
 */
export const FEATURE_PROBES: Probe[] = [
  subscribeProbe,
  // The lists are fetched again, as only a change after the subscription has to be announced.
  { ...listsAgainProbe, when: ({ client }) => client.stateless },
  validCallsProbe,
  readsProbe,
  promptsProbe,
  unsubscribeProbe,
  { ...bareCallsProbe, when: ({ client }) => client.stateless },
  logLevelsProbe,
  oddRetriesProbe,
  tasksProbe,
  cancelledCallProbe,
  noArgumentsProbe,
  invalidCallsProbe,
  unknownCompletionProbe,
  invalidCursorsProbe,
  listsAgainProbe,
  secondConnectionProbe,
  lateMessagesProbe,
];

/** The probes of the second connection, where a client with no capabilities sends invalid input. */
export const INVALID_INPUT_PROBES: Probe[] = [
  relistToolsProbe,
  { ...bareCallsProbe, when: ({ client }) => !client.stateless },
  ...httpProbes,
  ...envelopeProbes,
  missingMetaProbe,
  sessionIdsProbe,
];
