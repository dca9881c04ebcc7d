// One dataset: what is in it, how it was read, and the form that trains on it.

import { get, may, path, remove } from "../lib/api.js";
import { div, el, go, muted, route } from "../lib/dom.js";
import { count, moment, number, percent } from "../lib/format.js";
import { badge, card, dangerButton, heading, paged, table } from "../lib/widgets.js";
import { reading, suspectedGaps } from "./reading.js";
import { trainingForm } from "./training.js";

const PREVIEW_COLUMNS = 100;

/** @type {View} */
export async function datasetPage({ parts: [ref], query }) {
  /** @type {Dataset} */
  const dataset = await get(path`v1/datasets/${ref}`);
  const address = path`v1/datasets/${dataset.id}`;
  const rows = `${address}/rows?limit=8`;
  const { name, columns } = dataset;
  const warning = {
    question: `Delete ${name}?`,
    consequence: "Its models stay, and keep predicting.",
  };
  const discard = () => remove(address).then(() => go(route("datasets")));
  return [
    heading(
      name,
      `${count(dataset.rows, "row")} · ${count(columns.length, "column")} · ${moment(dataset.created_at)}`,
    ),
    suspectedGaps(dataset),
    card("Train a model", trainingForm(dataset, JSON.parse(query.get("request") ?? "{}"))),
    card(
      "First rows",
      columns.length > PREVIEW_COLUMNS && muted(`The first ${PREVIEW_COLUMNS} columns.`),
      paged(rows, await get(rows), (items) => preview(columns.slice(0, PREVIEW_COLUMNS), items)),
    ),
    card("How it was read", reading(dataset)),
    card("Columns", profile(dataset)),
    may("admin") && div("row", dangerButton("Delete the dataset", warning, discard)),
  ];
}

/** @param {Column[]} columns @param {Record<string, unknown>[]} rows */
const preview = (columns, rows) =>
  table(
    columns.map(({ name, type }) => ({
      title: name,
      kind: type === "number" ? "number" : undefined,
      cell: (row) => (row[name] == null ? el("span", { class: "muted" }, "–") : String(row[name])),
    })),
    rows,
    Infinity,
  );

/** @param {Dataset} dataset */
const profile = ({ columns, rows }) =>
  table(
    [
      { title: "Name", cell: ({ name }) => name },
      {
        title: "Type",
        cell: ({ type, unused }) =>
          div("row", type, unused && badge(`${unused}, left out`, "caution")),
      },
      { title: "Spread", cell: histogram },
      { title: "Values", kind: "prose", cell: (column) => summary(column, rows) },
      {
        title: "Gaps",
        kind: "number",
        cell: ({ missing }) => (missing ? number(missing) : "none"),
      },
    ],
    columns,
  );

/** @param {Column} column */
function histogram({ type, histogram, levels = [], unused }) {
  const bins =
    histogram?.map(({ from, to, count }) => ({
      value: type === "number" ? `${number(from)} to ${number(to)}` : "",
      count,
    })) ?? levels;
  const most = Math.max(...bins.map(({ count }) => count));
  if (unused || most < 1) return null;
  const labels = bins.map((bin) => `${bin.value}${bin.value && ": "}${count(bin.count, "row")}`);
  const bars = bins.map(({ count }, index) => {
    const bar = el("span", { title: labels[index] });
    bar.style.height = count ? `max(1px, ${(100 * count) / most}%)` : "0";
    return bar;
  });
  return el("div", { class: "histogram", role: "img", "aria-label": labels.join("; ") }, bars);
}

/** @param {Column} column @param {number} rows */
function summary({ min, max, mean, earliest, latest, distinct, levels = [] }, rows) {
  if (earliest) return `${earliest} to ${latest}`;
  if (min != null) return `${number(min)} to ${number(max)}, mean ${number(mean)}`;
  /** @param {string} text */
  const aside = (text) => el("span", { class: "muted" }, text);
  const shown = levels.filter(({ count }) => count > 1).slice(0, 3);
  const commonest = shown.map(({ value, count }, index) => [
    index > 0 && ", ",
    value.length > 40 ? `${[...value].slice(0, 39).join("")}…` : value,
    aside(` (${percent(count / rows)})`),
  ]);
  const rest = (distinct ?? 0) - shown.length;
  const more = shown.length > 0 ? ` and ${number(rest)} more` : `${number(rest)} distinct`;
  return [commonest, rest > 0 && aside(more)];
}
