import { appFaults } from "./apps.js";
import { concurrencyFaults } from "./concurrency.js";
import { featureFaults } from "./features.js";
import { httpFaults } from "./http.js";
import { lifecycleFaults } from "./lifecycle.js";
import { messageFaults } from "./messages.js";
import { questionFaults } from "./questions.js";
import { skillFaults } from "./skills.js";
import { statelessFaults } from "./stateless.js";
import { toolFaults } from "./tools.js";
import { utilityFaults } from "./utilities.js";

/** The faults that the model server can be given. */
export const FAULTS = [
  ...messageFaults,
  ...lifecycleFaults,
  ...toolFaults,
  ...featureFaults,
  ...utilityFaults,
  ...questionFaults,
  ...concurrencyFaults,
  ...statelessFaults,
  ...httpFaults,
  ...appFaults,
  ...skillFaults,
];
