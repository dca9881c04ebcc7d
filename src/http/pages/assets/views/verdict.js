// How good a model is, in one sentence and in one figure.

import { el } from "../lib/dom.js";
import { count, metricsOf, number, percent } from "../lib/format.js";

/** @type {Record<string, string>} */
const LOSSES = {
  absolute: "absolute error",
  quantile: "pinball loss",
  poisson: "Poisson deviance",
  gamma: "gamma deviance",
  tweedie: "Tweedie deviance",
};

/** @param {string} text */
const strong = (text) => el("strong", {}, text);

/** @param {Model} model */
export const verdict = (model) => el("p", { class: "verdict" }, sentence(model));

/** @param {Model} model @returns {Content} */
function sentence(model) {
  const { task, target, metrics, rows, clusters = [], components = [], validation } = model;
  const scores = metrics.validation ?? metrics.train;
  if (task === "clustering") {
    return [`The ${count(rows, "row")} fall into `, strong(count(clusters.length, "cluster")), "."];
  }
  if (task === "decomposition") {
    return [
      components.length === 1 ? "One component keeps " : `${components.length} components keep `,
      strong(percent(scores.explained_variance_ratio)),
      " of the variance.",
    ];
  }
  const unseen = validation?.selection_score
    ? "the rows that chose its settings"
    : "rows it had not seen";
  const where = `On ${metrics.validation ? unseen : "its own training rows, which flatters it"}, `;
  if (scores.expected_cost != null) {
    const plain = number(metrics.baseline?.expected_cost, 3);
    const cost = strong(number(scores.expected_cost, 3));
    return [
      where,
      "the model's mistakes cost ",
      cost,
      ` a row. Treating all rows alike costs ${plain}.`,
    ];
  }
  if (task === "classification") {
    const right = [
      where,
      `the model gets ${target} right `,
      strong(percent(scores.accuracy)),
      " of the time",
    ];
    const guess = metrics.baseline?.accuracy;
    return [
      right,
      guess == null ? "." : `. Always guessing the commonest class gets ${percent(guess)}.`,
    ];
  }
  if (model.loss && model.loss !== "squared") {
    const guess = metrics.baseline?.loss;
    return [
      [where, `the model of ${target} has a mean ${LOSSES[model.loss]} of `],
      strong(number(scores.loss)),
      guess ? `. The best constant ${model.exposure ? "rate " : ""}has ${number(guess)}.` : ".",
    ];
  }
  const miss = [where, `the model typically misses ${target} by `, strong(number(scores.rmse, 3))];
  const guess = metrics.baseline?.rmse;
  return [miss, guess ? `. Always guessing the average misses by ${number(guess, 3)}.` : "."];
}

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
