// Numbers, times and the API's names as people read them.

import { algorithms } from "./api.js";

/**
 * To `digits` significant digits, but whole numbers keep all of theirs. Four digits stay ungrouped,
 * since they are often years.
 * @param {number | null | undefined} value
 */
export function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size === 0) return "0";
  const text =
    size < 1e-4 || size >= 1e15
      ? value.toExponential(Math.max(digits - 2, 1)).replace(/\.?0*e\+?/, "e")
      : value.toLocaleString("en", {
          maximumSignificantDigits: Math.max(digits, Math.floor(Math.log10(size)) + 1),
          useGrouping: size >= 1e4,
        });
  return text.replaceAll("-", "−");
}

/** @param {number | null | undefined} share */
export function percent(share) {
  if (share == null) return "–";
  // Rounding must not claim certainty.
  if (share > 0.999 && share < 1 - 1e-9) return ">99.9%";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
}

/** A number of things, which is never a year. @param {number} amount */
export const tally = (amount) => amount.toLocaleString("en");

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${tally(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number | null | undefined} seconds */
export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${Math.ceil(seconds * 1000)} ms`;
  if (seconds < 90) return `${number(seconds, 2)} s`;
  return seconds < 5400 ? `${number(seconds / 60, 2)} min` : `${number(seconds / 3600, 2)} h`;
}

/** @param {string} time RFC 3339 */
export const moment = (time) =>
  new Date(time)
    .toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    .replace(/(?<!,) /g, "\u00a0");

/**
 * Any JSON value, briefly.
 * @param {unknown} given
 * @returns {string}
 */
export function value(given) {
  if (given == null || typeof given === "number") return number(given);
  if (typeof given === "boolean") return given ? "yes" : "no";
  if (Array.isArray(given)) return given.map(value).join(", ");
  if (typeof given !== "object") return String(given);
  return Object.entries(given)
    .map(([name, inner]) => `${name.replaceAll("_", " ")}\u00a0=\u00a0${value(inner)}`)
    .join(", ");
}

/** `learning_rate` as "Learning rate". @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} [name] */
export const algorithm = (name = "auto") => algorithms.get(name)?.title ?? words(name);

/**
 * The metrics in the order in which they are shown.
 * @type {{key: Metric, label: string, isLoss?: boolean, show: (value: number | null | undefined) => string}[]}
 */
export const METRICS = [
  { key: "loss", label: "Loss", isLoss: true, show: number },
  { key: "mase", label: "MASE", isLoss: true, show: number },
  { key: "wape", label: "Weighted error", isLoss: true, show: percent },
  { key: "within_interval", label: "Inside the 90% interval", show: percent },
  { key: "rmse", label: "RMSE", isLoss: true, show: number },
  { key: "mae", label: "Mean absolute error", isLoss: true, show: number },
  { key: "ndcg", label: "NDCG", show: fixed },
  { key: "hit_rate", label: "Hit rate", show: percent },
  { key: "r2", label: "R²", show: fixed },
  { key: "expected_cost", label: "Cost per row", isLoss: true, show: number },
  { key: "accuracy", label: "Accuracy", show: percent },
  { key: "auc", label: "ROC area", show: fixed },
  { key: "f1", label: "F1", show: fixed },
  { key: "log_loss", label: "Log loss", isLoss: true, show: number },
  { key: "balanced_accuracy", label: "Balanced accuracy", show: percent },
  { key: "precision", label: "Precision", show: percent },
  { key: "recall", label: "Recall", show: percent },
  { key: "pr_auc", label: "Precision-recall area", show: fixed },
  { key: "flagged", label: "Flagged", show: percent },
  { key: "inertia", label: "Inertia", isLoss: true, show: number },
  { key: "coverage", label: "Items ever listed", show: percent },
  { key: "log_likelihood", label: "Log likelihood", show: number },
  { key: "explained_variance_ratio", label: "Variance kept", show: percent },
];

/** A score whose best value is 1. @param {number | null | undefined} score */
function fixed(score) {
  return score == null || score < -100
    ? number(score)
    : score
        .toFixed(3)
        .replace(/^-(?=0.000)/, "")
        .replace("-", "−");
}

/** Whether `loss` is not shown under another name. @param {Scores | null | undefined} scores */
const hasOwnLoss = (scores) =>
  scores?.loss !== undefined &&
  scores.loss !== (scores.mase ?? scores.log_loss ?? scores.rmse) &&
  (scores.auc ?? scores.ndcg) === undefined;

/** The metrics that these scores have. @param {(Scores | null | undefined)[]} scores */
export const metricsOf = (...scores) =>
  METRICS.filter(({ key }) =>
    scores.some((some) => (key === "loss" ? hasOwnLoss(some) : some?.[key] !== undefined)),
  );
