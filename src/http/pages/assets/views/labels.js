// What the forms call each of the API's names, for the server's messages.

import { algorithms } from "../lib/api.js";
import { METRICS } from "../lib/format.js";
import { TASKS } from "../tasks/index.js";
import { COLUMN_OPTIONS, FILE_OPTIONS } from "./read-options.js";
import { EFFORT, JOB_SETTINGS, labelOf } from "./settings.js";

/** @type {Record<string, string>} */
const OTHERS = {
  algorithm: "Algorithm",
  features: "Columns to learn from",
  exclude: "Columns to learn from",
  types: "Type",
  columns: "Correct one column",
  key: "Replace rows with the same",
  url: "Address of the file",
  per_class: "Scores by class",
  kfold: "cross-validation",
};

/** @param {Choice[]} [options] */
const labelled = (options = []) => options.filter((option) => typeof option !== "string");

/** @returns {[string, string][]} */
export function allLabels() {
  const ofTasks = TASKS.flatMap((task) => [task.essentials, ...Object.values(task.advanced)]);
  const settings = [...ofTasks.flat(), ...JOB_SETTINGS, EFFORT];
  const parameters = [...algorithms.values()].flatMap((algorithm) => algorithm.parameters);
  const readOptions = Object.entries({ ...COLUMN_OPTIONS, ...FILE_OPTIONS });
  return /** @type {[string, string][]} */ ([
    ...Object.entries(OTHERS),
    ...settings.map(({ path, label }) => [path, label]),
    ...settings
      .filter(({ path }) => path.endsWith("_by"))
      .map(({ path, label }) => [path.split(".").at(-1), label]),
    ...parameters.map(({ name }) => [name, labelOf(name)]),
    ...parameters
      .flatMap(({ schema }) => schema.enum ?? [])
      .filter((word) => word.includes("_"))
      .map((word) => [word, word.replaceAll("_", " ")]),
    ...[...algorithms.values()].map(({ name, title }) => [name, title]),
    ...METRICS.map(({ key, label }) => [key, label]),
    ...readOptions.map(([key, { label }]) => [key, label]),
    ...readOptions.flatMap(([key, { options }]) =>
      labelled(options).map(([value, label]) => [`${key}=${value}`, label]),
    ),
  ]);
}
