// The kinds of job, in the order in which the training form offers them.

import { algorithms } from "../lib/api.js";
import { anomaly } from "./anomaly.js";
import { clustering } from "./clustering.js";
import { decomposition } from "./decomposition.js";
import { forecast } from "./forecast.js";
import { recommend } from "./recommend.js";
import { supervised } from "./supervised.js";

/** @type {Task[]} */
export const TASKS = [
  supervised, // The default.
  forecast,
  anomaly,
  clustering,
  decomposition,
  recommend,
];

/** @param {{task?: string, algorithm?: string}} subject A model, or a job's request. */
export function taskOf({ task, algorithm = "auto" }) {
  const name = task ?? algorithms.get(algorithm)?.tasks[0] ?? "";
  return TASKS.find(({ names }) => names.includes(name)) ?? TASKS[0];
}
