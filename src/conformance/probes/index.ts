import { pause } from "../probe-client/time.js";
import { namedAppToolsProbe, viewsProbe } from "./apps.js";
import {
  cancelledCallProbe,
  interleavedSettingsProbe,
  neighbourProbe,
  overlappingCallsProbe,
  twoClientsProbe,
} from "./concurrency.js";
import { envelopeProbes, missingMetaProbe } from "./envelopes.js";
import { promptsProbe, readsProbe, unknownCompletionProbe } from "./features.js";
import { httpProbes, sessionIdsProbe } from "./http.js";
import {
  consentProbe,
  openQuestionsProbe,
  otherAnswersProbe,
  partialCapabilitiesProbe,
} from "./input-requests.js";
import {
  alteredCursorsProbe,
  invalidCursorsProbe,
  listsAgainProbe,
  listsProbe,
  relistToolsProbe,
  secondConnectionProbe,
} from "./lists.js";
import { logLevelsProbe } from "./logging.js";
import { edgeHeadersProbe, mirroredHeadersProbe } from "./mirrored-headers.js";
import { alteredStateProbe, foreignStateProbe, oddRetriesProbe } from "./multi-round-trip.js";
import type { Probe } from "./probe.js";
import { resumeAmongSeveralProbe, resumptionProbe } from "./resumption.js";
import { skillsProbe } from "./skills.js";
import {
  eventStreamsProbe,
  partialFiltersProbe,
  subscribeProbe,
  unsubscribeProbe,
} from "./subscriptions.js";
import { tasksProbe } from "./tasks.js";
import {
  bareCallsProbe,
  edgeCallsProbe,
  invalidCallsProbe,
  nearNamesProbe,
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
export const LISTING_PROBES: Probe[] = [eventStreamsProbe, listsProbe, namedAppToolsProbe];

/**
 * The other probes of the first connection, where a client with every capability uses each feature.
 */
export const FEATURE_PROBES: Probe[] = [
  subscribeProbe,
  partialFiltersProbe,
  // The lists are fetched again, as only a change after the subscription has to be announced.
  { ...listsAgainProbe, when: ({ client }) => client.stateless },
  validCallsProbe,
  readsProbe,
  promptsProbe,
  unsubscribeProbe,
  { ...bareCallsProbe, when: ({ client }) => client.stateless },
  logLevelsProbe,
  interleavedSettingsProbe,
  partialCapabilitiesProbe,
  otherAnswersProbe,
  openQuestionsProbe,
  oddRetriesProbe,
  alteredStateProbe,
  foreignStateProbe,
  consentProbe,
  tasksProbe,
  skillsProbe,
  overlappingCallsProbe,
  cancelledCallProbe,
  twoClientsProbe,
  resumeAmongSeveralProbe,
  noArgumentsProbe,
  invalidCallsProbe,
  edgeCallsProbe,
  nearNamesProbe,
  unknownCompletionProbe,
  invalidCursorsProbe,
  alteredCursorsProbe,
  listsAgainProbe,
  secondConnectionProbe,
  // This comes after the other calls, which the rules judge by the latest list on their connection.
  viewsProbe,
  lateMessagesProbe,
];

/** The probes of the second connection, where a client with no capabilities sends invalid input. */
export const INVALID_INPUT_PROBES: Probe[] = [
  relistToolsProbe,
  { ...bareCallsProbe, when: ({ client }) => !client.stateless },
  neighbourProbe,
  ...httpProbes,
  resumptionProbe,
  mirroredHeadersProbe,
  edgeHeadersProbe,
  ...envelopeProbes,
  missingMetaProbe,
  sessionIdsProbe,
];

/** Every probe, in the order in which they run. */
export const ALL_PROBES: Probe[] = [...LISTING_PROBES, ...FEATURE_PROBES, ...INVALID_INPUT_PROBES];
