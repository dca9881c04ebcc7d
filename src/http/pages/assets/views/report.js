// A model's report: the verdict, what to watch out for, the plots and the figures.

import { get, modelPath, path } from "../lib/api.js";
import { div, el, fill, go, muted, route, trainingRoute } from "../lib/dom.js";
import { count, metricsOf, value } from "../lib/format.js";
import { gallery } from "../lib/gallery.js";
import { button, card, facts, failure, link, notes, notice } from "../lib/widgets.js";
import { effectsSection } from "./effects.js";
import { labelOf, settingsOf } from "./settings.js";
import {
  classTable,
  clusterSummaries,
  clusterTable,
  coefficientTable,
  memberTable,
  ratingTable,
  scoresSideBySide,
  statistics,
  trialTable,
} from "./tables.js";
import { verdict } from "./verdict.js";

const HOW_TO_RATE =
  "Multiply the base by the factor of each of a row's levels, and by a number's factor once for each unit of it.";

/** @param {Model} model @param {AbortSignal} left @returns {Content} */
export function reportTab(model, left) {
  // An exact solution takes one step, which makes no curve.
  const plots = gallery(
    modelPath(model),
    left,
    model.iterations > 1 ? ["effect"] : ["effect", "cost"],
  );
  plots.refresh().catch((error) => fill(plots.element, failure(error)));
  const { coefficients, clusters, members, leaderboard, warnings } = model;
  const { train, validation, baseline } = model.metrics;
  const scores = { Validation: validation, Baseline: baseline, Training: train };
  const perClass = (validation ?? train).per_class;
  return [
    div(
      "card",
      verdict(model),
      keyFigures(model),
      model.diagnosis.map((finding) => advice(model, finding)),
      notes(warnings),
    ),
    plots.element,
    model.target && effectsSection(modelPath(model), left),
    clusters && card("Clusters", clusterSummaries(clusters), clusterTable(clusters, model.rows)),
    model.rating_table && card("Rating table", muted(HOW_TO_RATE), ratingTable(model.rating_table)),
    coefficients && card("Coefficients", coefficientTable(coefficients), statistics(model)),
    model.target && card("Scores", muted(howValidated(model)), scoresSideBySide(scores)),
    perClass && card("Scores by class", classTable(perClass)),
    members && card("Members of the blend", memberTable(members)),
    leaderboard && card("Leaderboard", trialTable(leaderboard)),
    card("How it was trained", settings(model), origin(model)),
  ];
}

/** @param {Model} model */
function keyFigures({ metrics: { train, validation, baseline } }) {
  const scores = validation ?? train;
  const entries = metricsOf(scores)
    .slice(0, 4)
    .map(({ key, label, show }) => {
      const beside = baseline?.[key] != null && el("small", {}, `baseline ${show(baseline[key])}`);
      return /** @type {[string, Content]} */ ([label, [show(scores[key]), beside]]);
    });
  return facts(entries, "figures");
}

/** Opens the form with this model's request. @param {Model} model @param {string[]} [without] */
async function trainAgain(model, without = []) {
  /** @type {Job} */
  const { request } = await get(path`v1/jobs/${model.job ?? ""}`);
  go(
    trainingRoute({
      ...request,
      model: model.name,
      exclude: [...(request.exclude ?? []), ...without],
    }),
  );
}

/** @param {Model} model @param {Model["diagnosis"][number]} finding */
function advice(model, { code, message, exclude }) {
  if (code === "sound") return notice("good", message);
  const label = `Train without ${exclude?.join(", ")}`;
  const fix = exclude && model.job && button(label, () => trainAgain(model, exclude), "small");
  return notice("caution", message, fix);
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

/** @param {Model} model */
function settings(model) {
  const { rows, iterations, cost, positive, threshold } = model;
  const outcome = {
    rows,
    iterations,
    converged: model.converged,
    cost,
    loss: model.loss,
    quantile: model.quantile,
    power: model.power,
    exposure: model.exposure,
    monotone: model.monotone,
    positive,
    threshold,
    costs: model.costs,
    inherited: model.inherited,
  };
  const all = Object.entries({ ...outcome, ...settingsOf(model) }).filter(
    ([, fact]) => fact != null,
  );
  return facts(
    all.map(([name, fact]) => [labelOf(name), name === "positive" ? String(fact) : value(fact)]),
  );
}

/** @param {Model} model */
const origin = (model) =>
  model.job &&
  div(
    "row",
    button("Change and train again", () => trainAgain(model)),
    link(route("jobs", model.job), "The job", "button"),
    model.dataset && link(route("datasets", model.dataset), "The dataset", "button"),
  );
