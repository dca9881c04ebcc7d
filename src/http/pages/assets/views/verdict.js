// How good a model is, in one sentence and in one figure.

import { el } from "../lib/dom.js";
import { metricsOf } from "../lib/format.js";
import { taskOf } from "../tasks/index.js";

/** @param {Model} model */
export const verdict = (model) => el("p", { class: "verdict" }, taskOf(model).verdict(model));

/** The first metric, for lists. @param {ModelSummary} model */
export function headline({ metrics }) {
  const scores = metrics.validation ?? metrics.train;
  const [first] = metricsOf(scores);
  const unchecked = !metrics.validation && metrics.baseline ? " (not validated)" : "";
  return (
    first && [
      el("span", { class: "muted" }, `${first.label} `),
      first.show(scores[first.key]),
      unchecked,
    ]
  );
}
