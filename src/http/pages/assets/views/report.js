// A model's report: the verdict, what to watch out for, the plots and the figures.

import { get, modelPath, path } from "../lib/api.js";
import { div, el, fill, go, muted, route, trainingRoute } from "../lib/dom.js";
import {
  algorithm,
  count,
  duration,
  metricsOf,
  number,
  percent,
  value,
  words,
} from "../lib/format.js";
import { gallery } from "../lib/gallery.js";
import { badge, button, card, facts, failure, link, notes, notice, table } from "../lib/widgets.js";
import { labelOf } from "./settings.js";
import { verdict } from "./verdict.js";

/** @param {Model} model @param {AbortSignal} left @returns {Content} */
export function reportTab(model, left) {
  // An exact solution takes one step, which makes no curve.
  const plots = gallery(modelPath(model), left, model.iterations > 1 ? [] : ["cost"]);
  plots.refresh().catch((error) => fill(plots.element, failure(error)));
  const { coefficients, clusters, members, leaderboard, warnings } = model;
  const perClass = (model.metrics.validation ?? model.metrics.train).per_class;
  return [
    div(
      "card",
      verdict(model),
      keyFigures(model),
      model.diagnosis.map((finding) => advice(model, finding)),
      notes(warnings),
    ),
    plots.element,
    clusters && card("Clusters", clusterTable(clusters, model.rows)),
    coefficients && card("Coefficients", coefficientTable(coefficients), statistics(model)),
    model.target && card("Scores", muted(howValidated(model)), scoreTable(model)),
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
  // Its message repeats the figures above it.
  if (code === "sound")
    return notice(
      "good",
      "The checks for overfitting, underfitting and leaks found nothing amiss.",
    );
  const label = `Train without ${exclude?.join(", ")}`;
  const fix = exclude && model.job && button(label, () => trainAgain(model, exclude), "small");
  return notice("caution", message, fix);
}

/** @param {Model} model */
function howValidated({ validation, metrics }) {
  const baseline = metrics.baseline ? " The baseline ignores the features." : "";
  if (!validation || !metrics.validation) return `Measured on the training rows only.${baseline}`;
  const { method, folds, group_by: group, order_by: order } = validation;
  const how = { kfold: `in ${folds} folds`, dataset: "of a second dataset" }[method] ?? "held out";
  const rules = `${group ? `, kept together by ${group}` : ""}${order ? `, forward in time by ${order}` : ""}`;
  return `Validated on ${count(metrics.validation.rows, "row")} ${how}${rules}.${baseline}`;
}

/** @param {Model} model */
function scoreTable({ metrics: { train, validation, baseline } }) {
  return scoresSideBySide({ Validation: validation, Baseline: baseline, Training: train });
}

/** @param {Record<string, Scores | null | undefined>} named */
export function scoresSideBySide(named) {
  const present = Object.entries(named).filter(([, scores]) => scores);
  /** @type {TableColumn<ReturnType<typeof metricsOf>[number]>[]} */
  const columns = present.map(([title, scores]) => ({
    title,
    kind: "number",
    cell: ({ key, show }) => show(scores?.[key]),
  }));
  return table(
    [{ title: "Metric", cell: ({ label }) => label }, ...columns],
    metricsOf(...Object.values(named)),
  );
}

/** @param {NonNullable<Scores["per_class"]>} classes */
function classTable(classes) {
  /** @type {TableColumn<(typeof classes)[number]>[]} */
  const columns = metricsOf(classes[0]).map(({ key, label, show }) => ({
    title: label,
    kind: "number",
    cell: (scores) => show(scores[key]),
  }));
  return table(
    [
      { title: "Class", cell: (scores) => String(scores.class) },
      { title: "Rows", kind: "number", cell: ({ rows }) => number(rows) },
      ...columns,
    ],
    classes,
  );
}

/** @param {Coefficient[]} coefficients */
function coefficientTable(coefficients) {
  /** @type {(TableColumn<Coefficient> & {needs: keyof Coefficient})[]} */
  const columns = [
    { needs: "term", title: "Term", cell: ({ term }) => term },
    { needs: "class", title: "Class", cell: (row) => String(row.class) },
    {
      needs: "estimate",
      title: "Estimate",
      kind: "number",
      cell: (row) => number(row.estimate, 5),
    },
    {
      needs: "std_error",
      title: "Standard error",
      kind: "number",
      cell: (row) => number(row.std_error),
    },
    {
      needs: "ci_low",
      title: "95% interval",
      kind: "number",
      cell: ({ ci_low: low, ci_high: high }) =>
        low == null ? "–" : `${number(low)} to ${number(high)}`,
    },
    {
      needs: "p_value",
      title: "p",
      kind: "number",
      cell: ({ p_value: p }) => (p != null && p < 1e-4 ? "< 0.0001" : number(p, 2)),
    },
  ];
  return sparseTable(columns, coefficients);
}

/**
 * Leaves out the columns that no row has a value for.
 * @template Row
 * @param {(TableColumn<Row> & {needs: keyof Row})[]} columns
 * @param {Row[]} rows
 */
function sparseTable(columns, rows) {
  const filled = columns.filter(({ needs }) => rows.some((row) => row[needs] != null));
  return table(filled, rows);
}

/** @type {Record<string, string>} */
const STATISTICS = {
  df_model: "Model df",
  df_residual: "Residual df",
  aic: "AIC",
  bic: "BIC",
  r2: "R²",
  adjusted_r2: "Adjusted R²",
  f_p_value: "p of F",
};

/** @param {string} name */
const statistic = (name) => STATISTICS[name] ?? words(name);

/** @param {Model} model */
function statistics(model) {
  const known = Object.entries(model.statistics ?? {}).filter(([, figure]) => figure != null);
  return (
    known.length > 0 && facts(known.map(([name, figure]) => [statistic(name), number(figure)]))
  );
}

/** @param {NonNullable<Model["clusters"]>} clusters @param {number} rows */
function clusterTable(clusters, rows) {
  /** @type {TableColumn<(typeof clusters)[number]>[]} */
  const columns = [
    { title: "Cluster", cell: (cluster) => String(clusters.indexOf(cluster)) },
    { title: "Rows", kind: "number", cell: ({ size }) => number(size) },
    { title: "Share", kind: "number", cell: ({ size }) => percent(size / rows) },
  ];
  for (const name of Object.keys(clusters[0].centre)) {
    columns.push({ title: name, kind: "number", cell: ({ centre }) => value(centre[name]) });
  }
  if (clusters.some((cluster) => cluster.top_words)) {
    columns.push({
      title: "Top words",
      kind: "prose",
      cell: (cluster) => cluster.top_words?.join(", "),
    });
  }
  return table(columns, clusters);
}

/** @param {NonNullable<Model["members"]>} members */
const memberTable = (members) =>
  table(
    [
      { title: "Algorithm", cell: (member) => algorithm(member.algorithm) },
      { title: "Weight", kind: "number", cell: ({ weight }) => percent(weight) },
      { title: "Settings", kind: "prose", cell: (member) => value(settingsOf(member)) },
    ],
    members,
  );

/** @param {Trial[]} trials */
function trialTable(trials) {
  const [metric] = metricsOf({ rows: 0, [trials[0].metric]: 0 });
  const isBlend = trials.filter(({ chosen }) => chosen).length > 1;
  /** @param {Trial} trial */
  const role = (trial) =>
    isBlend && trial.algorithm !== "blend" ? badge("in the blend") : badge("chosen", "good");
  /** @type {(TableColumn<Trial> & {needs: keyof Trial})[]} */
  const columns = [
    {
      needs: "algorithm",
      title: "Algorithm",
      cell: (trial) => div("row", algorithm(trial.algorithm), trial.chosen && role(trial)),
    },
    {
      needs: "status",
      title: metric?.label ?? statistic(trials[0].metric),
      kind: "number",
      cell: ({ score, status }) => (score == null ? badge(status, "caution") : number(score)),
    },
    {
      needs: "spread",
      title: "± by fold",
      kind: "number",
      cell: ({ spread }) => number(spread, 2),
    },
    { needs: "params", title: "Settings", kind: "prose", cell: ({ params }) => value(params) },
    { needs: "seconds", title: "Time", kind: "number", cell: ({ seconds }) => duration(seconds) },
  ];
  return sparseTable(columns, trials);
}

/** Everything that was set for one fit, by its name in the API. @param {Settings} settings */
export function settingsOf({ params, degree, scaling, target_transform }) {
  const all = Object.entries({ ...params, degree, scaling, target_transform });
  return Object.fromEntries(all.filter(([, setting]) => setting != null));
}

/** @param {Model} model */
function settings(model) {
  const { rows, iterations, cost, positive, threshold } = model;
  const outcome = {
    rows,
    iterations,
    converged: model.converged,
    cost,
    positive,
    threshold,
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
