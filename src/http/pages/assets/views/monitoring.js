// A model's live predictions: their volume, their drift and their score.

import { get, path } from "../lib/api.js";
import { div, el, fill, muted } from "../lib/dom.js";
import { count, number, tally } from "../lib/format.js";
import { field, select } from "../lib/forms.js";
import { plot } from "../lib/gallery.js";
import { badge, card, facts, failure, folded, notice, table } from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";
import { keepingCards } from "./outcomes.js";
import { scoresSideBySide } from "./tables.js";

/** @type {Choice[]} */
const PERIODS = [7, 30, 90, 400].map((days) => [String(days), `Last ${days} days`]);

/** @param {Model} model @param {AbortSignal} left */
export async function monitoringTab(model, left) {
  // The default version's page has the volume of all versions, as its name serves them in turn.
  const reference = model.selector === "default" ? model.name : `${model.name}@${model.version}`;
  const address = path`v1/models/${reference}/monitoring`;
  const [period, shown] = [select(PERIODS, "30"), div("stack")];
  let drawn = new AbortController();
  async function refresh() {
    drawn.abort();
    const { signal } = (drawn = new AbortController());
    /** @type {Monitoring} */
    const report = await get(`${address}?days=${period.value}`);
    keepNames([report.id, `${report.model}@${report.version}`]);
    /** @param {string} name @param {string} title @param {Record<string, string>} [query] */
    const picture = (name, title, query) =>
      plot(
        address,
        { name, title },
        AbortSignal.any([left, signal]),
        { days: period.value, ...query },
        "",
      ).element;
    if (!signal.aborted) fill(shown, findings(report, picture));
    return report;
  }
  period.onchange = () => refresh().catch((error) => fill(shown, failure(error)));
  const report = await refresh();
  return [
    div("fields", field("days", "Period", period)),
    shown,
    keepingCards(model, report, refresh),
  ];
}

/** @param {Monitoring} report @returns {Tone} */
function toneOf({ verdict, drift }) {
  if (verdict?.code === "worse" || verdict?.code === "no_better_than_baseline") return "bad";
  if (drift.some(({ drifted }) => drifted)) return "caution";
  return verdict?.code === "holds" ? "good" : "info";
}

/**
 * @param {Monitoring} report
 * @param {(name: string, title: string, query?: Record<string, string>) => HTMLElement} picture
 * @returns {Content}
 */
function findings(report, picture) {
  const { days, drift, metrics, baseline, validation } = report;
  /** @type {[string, number][]} */
  const counts = [
    ["Rows predicted", report.predictions],
    ["Failed requests", report.errors],
    ["Kept by id", report.kept],
    ["With an outcome", report.outcomes],
  ];
  return [
    notice(toneOf(report), report.summary),
    report.alerts.map(({ kind, version, since, message }) =>
      notice("caution", `Version ${version}: ${kind} since ${since}. ${message}`),
    ),
    days.length > 0 && [
      div("card", facts(counts.map(([name, amount]) => [name, tally(amount)]))),
      div(
        "halves plots",
        picture("volume", "Predictions by day"),
        drift.length > 0 && picture("drift", "Drift by day"),
        days.some((day) => day.metrics) && picture("score", "Live score"),
        report.histograms.prediction != null &&
          picture("predictions", "Predictions, live and in training"),
      ),
      metrics &&
        card(
          `Scores of version ${report.version}`,
          scoresSideBySide({
            [count(metrics.rows, "outcome")]: metrics,
            Baseline: baseline,
            "At training": validation,
          }),
        ),
      drift.length > 0 && inputs(report, picture),
      div("card", folded("By day and version", byDay(days))),
    ],
  ];
}

/** @type {typeof findings} */
function inputs({ drift }, picture) {
  const [column, holder] = [select(drift.map((one) => one.column)), div("plots")];
  const draw = () =>
    fill(holder, picture("input", "An input, live and in training", { column: column.value }));
  column.onchange = draw;
  const columns = table(
    [
      {
        title: "Input",
        cell: (one) => div("row", one.column, one.drifted && badge("drifted", "caution")),
      },
      { title: "Stability index", kind: "number", cell: ({ psi }) => number(psi, 2) },
    ],
    drift,
    10,
  );
  const about = muted("An input has drifted if its index is above 0.1, and beyond chance.");
  return [
    div(
      "halves",
      card("Inputs", about, columns),
      div("stack", field("column", "Show the input", column), draw()),
    ),
  ];
}

/** @param {MonitoringDay[]} days */
const byDay = (days) =>
  table(
    [
      { title: "Day", cell: ({ day }) => el("time", {}, day) },
      { title: "Version", kind: "number", cell: ({ version }) => String(version) },
      { title: "Rows", kind: "number", cell: ({ predictions }) => tally(predictions) },
      { title: "Failed", kind: "number minor", cell: ({ errors }) => tally(errors) },
      { title: "Outcomes", kind: "number minor", cell: ({ outcomes }) => tally(outcomes) },
      {
        title: "Loss",
        kind: "number",
        cell: ({ metrics }) => number(metrics?.loss ?? metrics?.rmse),
      },
      {
        title: "Drifted",
        kind: "minor",
        cell: ({ drift }) =>
          drift.flatMap((one) => (one.drifted ? one.column : [])).join(", ") || "–",
      },
    ],
    days.toReversed(),
  );
