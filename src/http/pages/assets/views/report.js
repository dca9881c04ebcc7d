// A model's report: the verdict, what to watch out for, the plots and the figures.

import { modelPath } from "../lib/api.js";
import { div, el, fill, route } from "../lib/dom.js";
import { metricsOf, tally, value } from "../lib/format.js";
import { gallery } from "../lib/gallery.js";
import { button, card, facts, failure, link } from "../lib/widgets.js";
import { taskOf } from "../tasks/index.js";
import { findings, trainAgain } from "./findings.js";
import { labelOf, settingsOf } from "./settings.js";
import { memberTable, trialTable } from "./tables.js";
import { verdict } from "./verdict.js";

/** @param {Model} model @param {AbortSignal} left @returns {Content} */
export function reportTab(model, left) {
  // An exact solution takes one step, which makes no curve.
  const plots = gallery(
    modelPath(model),
    left,
    model.iterations > 1 ? ["effect"] : ["effect", "cost"],
  );
  plots.refresh().catch((error) => fill(plots.element, failure(error)));
  const { members, leaderboard } = model;
  return [
    div("card", verdict(model), keyFigures(model), findings(model)),
    taskOf(model).lead?.(model, left),
    plots.element,
    taskOf(model).report?.(model, left),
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

/** @param {Model} model */
function settings(model) {
  const { rows, iterations, converged, cost, positive, threshold } = model;
  const outcome = {
    rows: tally(rows),
    // Some methods take no steps at all.
    ...((iterations > 0 || !converged) && { iterations, converged }),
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
    all.map(([name, fact]) => [
      labelOf(name, model.algorithm),
      name === "positive" ? String(fact) : value(fact),
    ]),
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
