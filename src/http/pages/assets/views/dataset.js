// One dataset: what is in it, how it was read, and the form that trains on it.

import { get, may, namesakesPath, path, remove } from "../lib/api.js";
import { div, el, fill, go, muted, replacePage, route } from "../lib/dom.js";
import { count, moment, number, percent, tally } from "../lib/format.js";
import { field, select, showProblem } from "../lib/forms.js";
import {
  badge,
  button,
  card,
  dangerButton,
  heading,
  link,
  notice,
  paged,
  table,
} from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";
import { intake } from "./intake.js";
import { hasWholeFile } from "./read-again.js";
import { columnCorrection, doubts, reading } from "./reading.js";
import { trainingForm, wrongSetting } from "./training.js";

const PREVIEW_COLUMNS = 100;

/** @type {View} */
export async function datasetPage({ parts: [ref], query, left }) {
  /** @type {Dataset} */
  const dataset = await get(path`v1/datasets/${ref}`);
  const { id, name, columns } = dataset;
  const address = path`v1/datasets/${id}`;
  const [rows, named] = [`${address}/rows?limit=8`, namesakesPath(name, 5)];
  /** @type {[Page<Record<string, unknown>>, Page<Dataset>]} */
  const [firstRows, namesakes] = await Promise.all([get(rows), get(named)]);
  const [newest, earlier] = namesakes.items;
  keepNames([name, ...columns.map((column) => column.name)]);
  const warning = {
    question: `Delete ${name}?`,
    consequence: `Its models stay, and keep predicting.${earlier && newest.id === id ? " The name goes back to the dataset that had it before." : ""}`,
  };
  const discard = () =>
    remove(address).then(() =>
      go(route("datasets"), `The dataset of ${count(dataset.rows, "row")} was deleted.`),
    );
  return [
    heading(
      name,
      `${count(dataset.rows, "row")} · ${count(columns.length, "column")} · ${moment(dataset.created_at)}`,
    ),
    newest.id !== id &&
      notice(
        "info",
        "A newer dataset has taken this name.",
        link(route("datasets", newest.id), "Open the newest"),
      ),
    doubts(dataset),
    card("Train a model", await training(dataset, query)),
    card(
      "First rows",
      columns.length > PREVIEW_COLUMNS && muted(`The first ${PREVIEW_COLUMNS} columns.`),
      paged(rows, firstRows, (items) => preview(columns.slice(0, PREVIEW_COLUMNS), items)),
    ),
    moreRows(dataset, newest.id === id ? name : id, left),
    card("How it was read", reading(dataset)),
    card("Columns", profile(dataset)),
    earlier &&
      card(
        "History",
        muted(
          "Each correction, and each file of added rows, makes a dataset that takes over the name.",
        ),
        paged(named, namesakes, (items) => history(items, id)),
      ),
    may("admin") && div("row", dangerButton("Delete the dataset", warning, discard)),
  ];
}

/** The form, which shows the error of the job that it is to mend. @param {Dataset} dataset @param {URLSearchParams} query */
async function training(dataset, query) {
  const element = trainingForm(dataset, JSON.parse(query.get("request") ?? "{}"));
  const failed = query.get("failed");
  const fault = failed && wrongSetting(await get(path`v1/jobs/${failed}`));
  if (fault) showProblem(element, fault);
  return element;
}

/**
 * @param {Dataset} dataset
 * @param {string} base By its name where possible, so that rows that others add meanwhile stay.
 * @param {AbortSignal} left
 */
function moreRows({ columns, rows }, base, left) {
  const zone = el("section", { class: "card more-rows" });
  const key = select([["", "replace none"], ...columns.map(({ name }) => name)]);
  const { choose, picker, outcome } = intake(left, {
    zone,
    label: "Add a file's rows",
    destination: async () => ({ extends: base, ...(key.value && { key: key.value }) }),
    done: (added, file) =>
      replacePage(
        route("datasets", added.id),
        `The rows of ${file} were added. The dataset had ${count(rows, "row")}, and now has ${tally(added.rows)}.`,
      ),
  });
  return fill(
    zone,
    el("h2", {}, "Add rows"),
    muted("Drop a file with the same columns anywhere on this page."),
    div("fields level", field("key", "Replace rows with the same", key), div("", choose, picker)),
    outcome,
  );
}

/** @param {Dataset[]} datasets @param {string} shown The id of this page's. */
const history = (datasets, shown) =>
  table(
    [
      {
        title: "Made",
        cell: ({ id, created_at: time }) =>
          id === shown
            ? div("row", moment(time), badge("this one"))
            : link(route("datasets", id), moment(time)),
      },
      {
        title: "From",
        kind: "minor",
        cell: (dataset) => (hasWholeFile(dataset) ? "a whole file" : "added rows"),
      },
      { title: "Rows", kind: "number", cell: ({ rows }) => tally(rows) },
    ],
    datasets,
    Infinity,
  );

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
function profile(dataset) {
  const correction = hasWholeFile(dataset) && columnCorrection(dataset);
  /** @param {Column} column */
  function typeOf({ name, type }) {
    if (!correction) return type;
    const control = button(type, () => correction.open(name), "small");
    return Object.assign(control, { title: `Correct ${name}` });
  }
  const columns = table(
    [
      { title: "Name", cell: ({ name }) => name },
      {
        title: "Type",
        cell: (column) =>
          div(
            "row",
            typeOf(column),
            column.unused && badge(`${column.unused}, left out`, "caution"),
          ),
      },
      { title: "Spread", cell: histogram },
      { title: "Values", kind: "prose", cell: (column) => summary(column, dataset.rows) },
      { title: "Gaps", kind: "number", cell: ({ missing }) => (missing ? tally(missing) : "none") },
    ],
    dataset.columns,
  );
  return [columns, correction && correction.element];
}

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
  if (distinct == null)
    return [
      commonest,
      aside(shown.length > 0 ? " and thousands more" : "thousands of distinct values"),
    ];
  const rest = distinct - shown.length;
  const more = shown.length > 0 ? ` and ${tally(rest)} more` : `${tally(rest)} distinct`;
  return [commonest, rest > 0 && aside(more)];
}
