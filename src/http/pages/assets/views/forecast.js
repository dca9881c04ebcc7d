// One series' forecast with its plots, and the forecasts of all series to download.

import { formOf, get, getFile, may, modelPath, sendForFile, servingPath } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { div, el, fill, muted, save } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { field, form, progressBar, select } from "../lib/forms.js";
import { plot } from "../lib/gallery.js";
import { card, copyable, failure, notes, notice, table } from "../lib/widgets.js";

/** A list of more would be of no use. The API picks any series by its values. */
const MOST_CHOICES = 5000;

/** @param {SeriesKey} series */
export const seriesName = (series) =>
  Object.values(series)
    .map((part) => part ?? "(empty)")
    .join(" / ");

/** @type {TableColumn<Forecast>[]} */
const COLUMNS = [
  { title: "Period", cell: ({ time }) => String(time) },
  { title: "Forecast", kind: "number", cell: ({ prediction }) => number(prediction) },
  { title: "90% low", kind: "number", cell: ({ interval }) => number(interval[0]) },
  { title: "90% high", kind: "number", cell: ({ interval }) => number(interval[1]) },
];

/** A key that may not read the report learns the series from their forecasts. @param {Model} model */
async function listSeries(model) {
  /** @type {{series: SeriesKey}[]} */
  const listed =
    model.forecast?.by_series ?? (await get(`${modelPath(model)}/forecast?horizon=1`)).forecasts;
  return listed.slice(0, MOST_CHOICES).map(({ series }) => series);
}

/** @param {Model} model @param {AbortSignal} left @returns {Promise<Content>} */
export async function forecastTab(model, left) {
  const [numbers, plots] = [
    el("div", { class: "stack", "aria-live": "polite" }),
    div("halves plots"),
  ];
  const all = await listSeries(model).catch((error) => (fill(numbers, failure(error)), []));
  /** @type {{items: PlotEntry[]}} */
  const { items } = may("train") ? await get(`${modelPath(model)}/plots`) : { items: [] };
  const picker = select(all.map((series, at) => [String(at), seriesName(series)]));
  let shown = new AbortController();
  left.addEventListener("abort", () => shown.abort());

  async function show() {
    shown.abort();
    const { signal } = (shown = new AbortController());
    const picked = Object.values(all[Number(picker.value)]).map((part) => [
      "series",
      `${part ?? ""}`,
    ]);
    const ofSeries = items.filter(({ name }) => name !== "error_by_step");
    fill(
      plots,
      ofSeries.map((entry) => plot(modelPath(model), entry, signal, picked).element),
    );
    const query = `/forecast?${new URLSearchParams([...picked, ["intervals", "0.9"]])}`;
    /** @param {Forecasts} reply */
    const listed = ({ forecasts, warnings }) => [
      notes(warnings),
      table(COLUMNS, forecasts),
      copyable(curl(servingPath(model) + query)),
    ];
    const content = await get(modelPath(model) + query).then(listed, failure);
    if (!signal.aborted) fill(numbers, content);
  }
  picker.onchange = show;
  if (all.length > 0) await show();
  return [
    all.length > 1 && div("card", field("series", "Series", picker)),
    plots,
    div("halves", card("The next periods", numbers), card("All series", download(model))),
  ];
}

/** @param {Model} model */
function download(model) {
  const [picker, progress] = [el("input", { type: "file" }), progressBar()];
  const outcome = el("div", { class: "stack", "aria-live": "polite" });
  async function submit() {
    const [address, files] = [
      `${modelPath(model)}/forecast?intervals=0.9`,
      [...(picker.files ?? [])],
    ];
    fill(outcome);
    const name = `${model.name}-forecast.csv`;
    const { content, warnings } = files.length
      ? await sendForFile(address, formOf(files), progress, "text/csv")
      : { content: await getFile(address, "text/csv"), warnings: [] };
    save(content, name);
    fill(outcome, notice("good", `Saved ${name}.`), notes(warnings));
  }
  const hint = "Rows since training, or coming rows with their known columns. Nothing is stored.";
  return [
    muted("The forecasts with their 90% intervals, as CSV."),
    form("Download", submit, field("file", "Newer rows, if any", picker, hint), progress),
    outcome,
  ];
}
