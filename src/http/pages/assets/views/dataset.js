// One dataset: what is in it, how it was read, and the form that trains on it.

import { get, getFile, may, path, remove, upload } from "../lib/api.js";
import { div, el, go, muted, route } from "../lib/dom.js";
import { count, moment, number, percent, value, words } from "../lib/format.js";
import { field, form, progressBar, select, textInput } from "../lib/forms.js";
import {
  badge,
  card,
  dangerButton,
  facts,
  folded,
  heading,
  notes,
  paged,
  table,
} from "../lib/widgets.js";
import { trainingForm } from "./training.js";

const PREVIEW_COLUMNS = 100;

/** @type {View} */
export async function datasetPage({ parts: [ref], query }) {
  /** @type {Dataset} */
  const dataset = await get(path`v1/datasets/${ref}`);
  const address = path`v1/datasets/${dataset.id}`;
  const rows = `${address}/rows?limit=10`;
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
      may("admin") && dangerButton("Delete", warning, discard),
    ),
    card("Train a model", trainingForm(dataset, JSON.parse(query.get("request") ?? "{}"))),
    card(
      "First rows",
      columns.length > PREVIEW_COLUMNS && muted(`The first ${PREVIEW_COLUMNS} columns.`),
      paged(rows, await get(rows), (items) => preview(columns.slice(0, PREVIEW_COLUMNS), items)),
    ),
    card("Columns", profile(dataset)),
    card("How it was read", reading(dataset, address)),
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
        cell: ({ type, unused }) => div("row", type, unused && badge(unused, "caution")),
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
function histogram({ histogram, levels, unused }) {
  const counts = (histogram ?? levels ?? []).map(({ count }) => count);
  const most = Math.max(...counts);
  if (unused || most < 1) return null;
  const bars = counts.map((rows) => {
    const bar = el("span", { title: count(rows, "row") });
    bar.style.height = rows ? `max(1px, ${(100 * rows) / most}%)` : "0";
    return bar;
  });
  return el(
    "div",
    { class: "histogram", role: "img", "aria-label": `Rows: ${counts.join(", ")}` },
    bars,
  );
}

/** @param {Column} column @param {number} rows */
function summary({ min, max, mean, earliest, latest, distinct, levels = [] }, rows) {
  if (earliest) return `${earliest} to ${latest}`;
  if (min != null) return `${number(min)} to ${number(max)}, mean ${number(mean)}`;
  const shown = levels.filter(({ count }) => count > 1).slice(0, 3);
  const commonest = shown
    .map((level) => `${level.value} ${percent(level.count / rows)}`)
    .join(" · ");
  if (!distinct || distinct <= shown.length) return commonest;
  return [
    commonest,
    commonest && " · ",
    el("span", { class: "muted" }, `${number(distinct)} distinct`),
  ];
}

/** @type {Record<string, string>} */
const DELIMITERS = {
  ",": "comma",
  ";": "semicolon",
  "\t": "tab",
  "|": "pipe",
  " ": "spaces",
  none: "none",
};

/** @type {Choice[]} */
const YES_OR_NO = [
  ["true", "yes"],
  ["false", "no"],
];

/**
 * A field is offered if the file was read with it, or `always`. One that is `kept` is sent again
 * unchanged; the others are guessed afresh, as they may follow from one that was corrected.
 * @type {Record<string, {label?: string, options?: Choice[], hint?: string, always?: boolean, kept?: boolean}>}
 */
const READ_OPTIONS = {
  sheet: { kept: true },
  variables: { hint: "Such as X,y", kept: true },
  encoding: { hint: "Such as utf-8, windows-1252 or gbk", kept: true },
  delimiter: { options: Object.entries(DELIMITERS) },
  quote: { label: "Quotes", options: [["double", "doubled"], "backslash", ["none", "plain text"]] },
  skip_rows: { label: "Rows skipped" },
  header: { label: "Row of names", options: YES_OR_NO },
  units_row: { label: "Row of units", options: YES_OR_NO },
  totals_row: { label: "Row of totals", options: YES_OR_NO },
  decimal: {
    label: "Decimal mark",
    options: [
      [".", "point"],
      [",", "comma"],
    ],
  },
  date_order: {
    options: [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  },
  missing: { label: "Read as a gap", hint: "Such as -200,9999", always: true, kept: true },
  types: { hint: "Such as zip:category,notes:text", always: true },
};

/** @param {Dataset} dataset @param {string} address */
function reading({ name, read_as: readAs, warnings }, address) {
  const settings = Object.entries(READ_OPTIONS)
    .filter(([key, { always }]) => always || readAs[key] != null)
    .map(([key, { label = words(key), options, hint }]) => {
      const given = String(readAs[key] ?? "");
      const control = options ? select(options, given) : textInput(given);
      const shown = control instanceof HTMLSelectElement ? control.selectedOptions[0].text : given;
      return { key, label, given, shown, control, element: field(key, label, control, hint) };
    });

  const progress = progressBar();
  const readAgain = async () => {
    const stated = settings.filter(
      ({ key, given, control }) =>
        control.value && (control.value !== given || READ_OPTIONS[key].kept),
    );
    const query = Object.fromEntries(stated.map(({ key, control }) => [key, control.value]));
    const { id } = await upload([await getFile(`${address}/file`)], { name, ...query }, progress);
    go(route("datasets", id));
  };
  const known = settings.filter(({ given }) => given);
  return [
    facts([
      ["Format", value(readAs.format)],
      ...known.map(({ label, shown }) => pair(label, shown)),
    ]),
    notes(warnings),
    folded(
      "Correct it",
      muted("The file is read again as a new dataset, which takes over the name."),
      form(
        "Read again",
        readAgain,
        div(
          "fields",
          settings.map(({ element }) => element),
        ),
        progress,
      ),
    ),
  ];
}

/** @param {string} label @param {string} shown @returns {[string, string]} */
const pair = (label, shown) => [label, shown];
