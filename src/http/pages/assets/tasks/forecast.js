// Forecasting the next periods of series.

import { el, strong } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { card, prose, table } from "../lib/widgets.js";
import { forecastTab, seriesName } from "../views/forecast.js";

/** @type {Task} */
export const forecast = {
  names: ["forecast"],
  label: "Forecast",
  stated: { task: "forecast" },
  essentials: [
    { path: "target", label: "Column to forecast", kind: "column", required: "Choose a column." },
    { path: "horizon", label: "Periods ahead", hint: "By default it follows from the step." },
  ],
  advanced: {
    Series: [
      { path: "time", label: "Time", kind: "column", unset: "worked out" },
      { path: "series", label: "Series", kind: "columns", unset: "worked out" },
      {
        path: "known_ahead",
        label: "Known ahead",
        kind: "columns",
        unset: "none",
        hint: "Columns whose coming values you know, such as a planned promotion.",
      },
    ],
    Periods: [
      {
        path: "step",
        label: "Step",
        options: [
          "hour",
          "day",
          ["business_day", "business day"],
          "week",
          "month",
          "quarter",
          "year",
        ],
        unset: "that of the rows",
      },
      {
        path: "aggregate",
        label: "Several rows in a period",
        options: [
          ["sum", "add up"],
          ["mean", "are averaged"],
          ["last", "keep the last"],
        ],
        unset: "worked out",
      },
      {
        path: "fill",
        label: "A period without rows",
        options: [
          ["zero", "is 0"],
          ["gap", "is unknown"],
        ],
        unset: "worked out",
      },
      { path: "seasons", label: "Seasons", kind: "list", hint: "In periods, such as 24, 168." },
    ],
  },
  takesFeatures: false,
  title: ({ target }) => `Forecast ${target}`,
  verdict: ({ metrics: { validation, baseline }, forecast: own }) => [
    validation?.wape != null && [
      "In backtests its errors are ",
      strong(percent(validation.wape)),
      ` of the total, where repeating the last season has ${percent(baseline?.wape)}. `,
    ],
    el("span", {}, prose(own?.summary ?? "")),
  ],
  report: ({ forecast: own }) =>
    own && [
      own.unusual.length > 0 && card("Far from their forecast", unusualTable(own.unusual)),
      own.by_series.length > 1 && card("By series, the largest first", seriesTable(own.by_series)),
    ],
  tabs: [{ name: "forecast", label: "Forecast", scope: "predict", show: forecastTab }],
  hiddenTabs: ["predict"],
  lacksOnnx: true,
};

/** @param {UnusualPeriod[]} periods */
function unusualTable(periods) {
  /** @type {TableColumn<UnusualPeriod>[]} */
  const columns = [
    { title: "Series", cell: ({ series }) => seriesName(series) },
    { title: "Period", cell: ({ time }) => String(time) },
    { title: "Actual", kind: "number", cell: ({ actual }) => number(actual) },
    { title: "Forecast", kind: "number", cell: ({ prediction }) => number(prediction) },
  ];
  return table(columns.slice(seriesName(periods[0].series) ? 0 : 1), periods);
}

/** @param {SeriesScores[]} scores */
function seriesTable(scores) {
  /** @type {TableColumn<SeriesScores>[]} */
  const columns = [
    { title: "Series", cell: ({ series }) => seriesName(series) },
    { title: "MASE", kind: "number", cell: ({ metrics }) => number(metrics.mase, 3) },
    {
      title: "Seasonal naive",
      kind: "number minor",
      cell: ({ baseline }) => number(baseline.mase, 3),
    },
    { title: "Weighted error", kind: "number", cell: ({ metrics }) => percent(metrics.wape) },
  ];
  return table(columns, scores);
}
