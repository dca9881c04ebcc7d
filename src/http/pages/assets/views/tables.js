// The tables of a model's figures.

import { div } from "../lib/dom.js";
import {
  algorithm,
  duration,
  metricsOf,
  number,
  percent,
  tally,
  value,
  words,
} from "../lib/format.js";
import { badge, facts, table } from "../lib/widgets.js";
import { settingsOf } from "./settings.js";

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
export function classTable(classes) {
  /** @type {TableColumn<(typeof classes)[number]>[]} */
  const columns = metricsOf(classes[0]).map(({ key, label, show }) => ({
    title: label,
    kind: "number",
    cell: (scores) => show(scores[key]),
  }));
  return table(
    [
      { title: "Class", cell: (scores) => String(scores.class) },
      { title: "Rows", kind: "number", cell: ({ rows }) => tally(rows) },
      ...columns,
    ],
    classes,
  );
}

/** @param {Coefficient[]} coefficients */
export function coefficientTable(coefficients) {
  /** @type {(TableColumn<Coefficient> & {needs: keyof Coefficient})[]} */
  const columns = [
    { needs: "term", title: "Term", cell: ({ term }) => term },
    { needs: "reference", title: "Against", cell: referenceLevel },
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

/** Without the `column=` that the term already shows. @param {Coefficient} coefficient */
function referenceLevel({ term, reference = "" }) {
  const same = [...reference.matchAll(/=/g)].findLast(({ index }) =>
    term.startsWith(reference.slice(0, index + 1)),
  );
  return reference.slice(same ? same.index + 1 : 0);
}

/** @param {Factor[]} factors */
export function ratingTable(factors) {
  /** @type {(TableColumn<Factor> & {needs: keyof Factor})[]} */
  const columns = [
    {
      needs: "term",
      title: "Term",
      cell: ({ term, reference }) => div("row", term, reference && badge("reference")),
    },
    { needs: "factor", title: "Factor", kind: "number", cell: (row) => factor(row.factor) },
    {
      needs: "ci_low",
      title: "95% interval",
      kind: "number",
      cell: ({ ci_low: low, ci_high: high }) =>
        low == null ? "–" : `${factor(low)} to ${factor(high)}`,
    },
  ];
  return sparseTable(columns, factors);
}

/** One that is near 1 keeps three digits of its distance from 1. @param {number | null} [size] */
function factor(size) {
  const zeros = -Math.floor(Math.log10(Math.abs((size ?? 0) - 1) || 1));
  return number(size, Math.min(Math.max(4, zeros + 3), 15));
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
export function statistics(model) {
  const known = Object.entries(model.statistics ?? {}).filter(([, figure]) => figure != null);
  return (
    known.length > 0 && facts(known.map(([name, figure]) => [statistic(name), number(figure)]))
  );
}

/** @param {NonNullable<Model["members"]>} members */
export const memberTable = (members) =>
  table(
    [
      { title: "Algorithm", cell: (member) => algorithm(member.algorithm) },
      { title: "Weight", kind: "number", cell: ({ weight }) => percent(weight) },
      { title: "Settings", kind: "prose", cell: (member) => value(settingsOf(member)) },
    ],
    members,
  );

/** @param {Trial[]} trials */
export function trialTable(trials) {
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
