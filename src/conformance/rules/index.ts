import { answeredRules } from "./answered.js";
import { answerRules } from "./answers.js";
import { appNegotiationRules, appToolRules, appViewRules } from "./apps.js";
import { authorizationRules } from "./authorization.js";
import { capabilityRules } from "./capabilities.js";
import { rootRules, samplingRules } from "./client-features.js";
import { stepRules } from "./client-steps.js";
import { clientVersionRules } from "./client-versions.js";
import { cancelScopeRules, ownResultRules } from "./concurrency.js";
import { discoveryRules } from "./discovery.js";
import { elicitationRules } from "./elicitation.js";
import { httpSecurityRules, httpSendingRules } from "./http.js";
import { httpHeaderRules } from "./http-headers.js";
import { httpResumptionRules } from "./http-resumption.js";
import { httpSessionRules } from "./http-sessions.js";
import { httpListeningRules, httpSseRules } from "./http-streams.js";
import { jsonRpcRules } from "./jsonrpc.js";
import { lifecycleRules } from "./lifecycle.js";
import { loggingRules } from "./logging.js";
import { errorCodeRules, messageRules } from "./messages.js";
import { iconRules, metaRules } from "./meta.js";
import { roundRules } from "./multi-round-trip.js";
import { cachingRules, paginationRules } from "./pagination.js";
import { requestStateRules } from "./request-state.js";
import { completionRules, promptRules, resourceRules } from "./resources.js";
import type { Rule } from "./rule.js";
import { schemaRules } from "./schemas.js";
import { skillDirectoryRules } from "./skill-directories.js";
import { skillEntryRules, skillFormatRules } from "./skill-entries.js";
import { skillFileRules } from "./skill-files.js";
import { skillMethodRules } from "./skills.js";
import { shutdownRules, stdioRules } from "./stdio.js";
import { subscriptionRules } from "./subscriptions.js";
import { taskRules } from "./tasks.js";
import { toolRules } from "./tools.js";
import { cancellationRules, pingRules, progressRules } from "./utilities.js";
import { versionRules } from "./versions.js";

/** Every rule, in the order of the sections. */
export const RULES: readonly Rule[] = [
  jsonRpcRules,
  messageRules,
  answeredRules,
  ownResultRules,
  stepRules,
  errorCodeRules,
  metaRules,
  schemaRules,
  iconRules,
  lifecycleRules,
  versionRules,
  clientVersionRules,
  capabilityRules,
  discoveryRules,
  stdioRules,
  shutdownRules,
  httpSecurityRules,
  httpSendingRules,
  httpListeningRules,
  httpResumptionRules,
  httpSessionRules,
  httpHeaderRules,
  httpSseRules,
  authorizationRules,
  pingRules,
  cancellationRules,
  cancelScopeRules,
  progressRules,
  subscriptionRules,
  roundRules,
  requestStateRules,
  toolRules,
  resourceRules,
  promptRules,
  completionRules,
  loggingRules,
  paginationRules,
  cachingRules,
  elicitationRules,
  answerRules,
  samplingRules,
  rootRules,
  taskRules,
  appToolRules,
  appViewRules,
  appNegotiationRules,
  skillMethodRules,
  skillFormatRules,
  skillEntryRules,
  skillFileRules,
  skillDirectoryRules,
].flat();
