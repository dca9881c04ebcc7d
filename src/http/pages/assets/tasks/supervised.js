// Predicting a column: regression and classification.

import { modelPath } from "../lib/api.js";
import { muted, strong } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { YES_OR_NO } from "../lib/forms.js";
import { card } from "../lib/widgets.js";
import { effectsSection } from "../views/effects.js";
import { FEATURE_SETTINGS } from "../views/settings.js";
import {
  classTable,
  coefficientTable,
  ratingTable,
  scoresSideBySide,
  statistics,
} from "../views/tables.js";

/** @type {Setting[]} */
const TARGET_SETTINGS = [
  { path: "task", label: "Task", options: ["regression", "classification"] },
  {
    path: "loss",
    label: "Loss",
    options: ["squared", "absolute", "quantile", "poisson", "gamma", "tweedie"],
    hint: "poisson for counts, gamma for amounts, tweedie for amounts with zeros",
  },
  { path: "quantile", label: "Quantile", hint: "For the quantile loss, such as 0.9" },
  { path: "power", label: "Power", hint: "For the tweedie loss, from 1 to 2" },
  {
    path: "exposure",
    label: "Exposure",
    kind: "column",
    hint: "The prediction is this times a rate",
  },
  { path: "target_transform", label: "Transform the target", options: ["none", "log"] },
  { path: "positive", label: "Positive class", kind: "text" },
  { path: "threshold", label: "Threshold", hint: "The probability that counts as positive" },
  {
    path: "costs.false_positive",
    label: "Cost of a false alarm",
    hint: "With the cost of a miss, it sets the threshold",
  },
  { path: "costs.false_negative", label: "Cost of a miss" },
  {
    path: "class_weights",
    label: "Class weights",
    kind: "json",
    options: [['"balanced"', "balanced"]],
  },
  { path: "weights", label: "Row weights", kind: "column" },
  {
    path: "monotone",
    label: "Monotone columns",
    kind: "formulas",
    hint: "One on a line, such as age = down or value = up",
  },
];

/** @type {Setting[]} */
const VALIDATION_SETTINGS = [
  {
    path: "validation.method",
    label: "Method",
    options: [["kfold", "cross-validation"], "holdout", "none"],
  },
  { path: "validation.folds", label: "Folds" },
  { path: "validation.fraction", label: "Share held out" },
  {
    path: "validation.dataset",
    label: "Validation dataset",
    kind: "dataset",
    hint: "The name of a second dataset",
  },
  { path: "validation.group_by", label: "Keep together by", kind: "column" },
  { path: "validation.order_by", label: "Forward in time by", kind: "column" },
  {
    path: "learning_curve",
    label: "Learning curve",
    options: YES_OR_NO,
    hint: "Shows if more rows would help",
  },
];

/** @type {Record<string, string>} */
const LOSSES = {
  absolute: "absolute error",
  quantile: "pinball loss",
  poisson: "Poisson deviance",
  gamma: "gamma deviance",
  tweedie: "Tweedie deviance",
};

const HOW_TO_RATE =
  "Multiply the base by the factor of each of a row's levels, and by a number's factor once for each unit of it.";

/** @type {Task} */
export const supervised = {
  names: ["regression", "classification"],
  label: "Predict a column",
  essentials: [
    {
      path: "target",
      label: "Column to predict",
      kind: "column",
      unset: "Choose a column…",
      required: "Choose the column to predict.",
      hint: "The model learns from the others.",
    },
  ],
  advanced: {
    Features: FEATURE_SETTINGS,
    Target: TARGET_SETTINGS,
    Validation: VALIDATION_SETTINGS,
  },
  takesFeatures: true,
  howToSearch: "Several values, such as 0.01, 0.1, 1, are each tried and the best is kept.",
  title: ({ target }) => `Predict ${target}`,
  verdict,
  lead: (model, left) => effectsSection(modelPath(model), left),
  report,
};

/** @param {Model} model @returns {Content} */
function verdict(model) {
  const { task, target, metrics, validation } = model;
  const scores = metrics.validation ?? metrics.train;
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

/** @param {Model} model @returns {Content} */
function report(model) {
  const { coefficients, rating_table: factors } = model;
  const { train, validation, baseline } = model.metrics;
  const scores = { Validation: validation, Baseline: baseline, Training: train };
  const perClass = (validation ?? train).per_class;
  return [
    factors && card("Rating table", muted(HOW_TO_RATE), ratingTable(factors)),
    coefficients && card("Coefficients", coefficientTable(coefficients), statistics(model)),
    card("Scores", muted(howValidated(model)), scoresSideBySide(scores)),
    perClass && card("Scores by class", classTable(perClass)),
  ];
}

/** @param {Model} model */
function howValidated({ validation, metrics }) {
  const baseline = metrics.baseline ? " The baseline ignores the features." : "";
  if (!validation || !metrics.validation) return `Measured on the training rows only.${baseline}`;
  const { method, folds, group_by: group, order_by: order, ids } = validation;
  const how = { kfold: `in ${folds} folds`, dataset: "of a second dataset" }[method] ?? "held out";
  const rules = `${group ? `, kept together by ${group}` : ""}${order ? `, forward in time by ${order}` : ""}`;
  const whom = ids ? ` The score is for ${ids} ids.` : "";
  return `Validated on ${count(metrics.validation.rows, "row")} ${how}${rules}.${whom}${baseline}`;
}
