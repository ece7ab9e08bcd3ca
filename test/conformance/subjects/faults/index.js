import { featureFaults } from "./features.js";
import { httpFaults } from "./http.js";
import { messageFaults } from "./messages.js";
import { statelessFaults } from "./stateless.js";

/** The faults that the model server can be given. */
export const FAULTS = [...messageFaults, ...featureFaults, ...statelessFaults, ...httpFaults];
