import { CLIENT_PRESSURE } from "./client-pressure.js";
import type { Scenario } from "./harness.js";
import { longRun } from "./long-run.js";
import { meter } from "./memory.js";
import { SERVER_PRESSURE } from "./server-pressure.js";
import { SESSION_LIMITS } from "./session-limits.js";
import { SIZE_LIMITS } from "./size-limits.js";
import { TASK_LIMITS } from "./task-limits.js";

/** Every scenario, in the order in which they run. */
export const SCENARIOS: Scenario[] = [
  longRun,
  meter,
  ...SERVER_PRESSURE,
  ...CLIENT_PRESSURE,
  ...SIZE_LIMITS,
  ...SESSION_LIMITS,
  ...TASK_LIMITS,
];
