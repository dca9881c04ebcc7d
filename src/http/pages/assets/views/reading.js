// How a file was read, and the ways to correct that.

import { getFile, path, upload } from "../lib/api.js";
import { div, go, muted, route } from "../lib/dom.js";
import { count, value, words } from "../lib/format.js";
import { YES_OR_NO, field, form, progressBar, select, textInput } from "../lib/forms.js";
import { button, facts, folded, notes, notice } from "../lib/widgets.js";

/** @type {Record<string, string>} */
const DELIMITERS = {
  ",": "comma",
  ";": "semicolon",
  "\t": "tab",
  "|": "pipe",
  " ": "spaces",
  none: "none",
};

/**
 * In the order in which a file is read, so a guess can follow only from those above it. A field is
 * offered if the file was read with it, or `always`.
 * @type {Record<string, {label?: string, options?: Choice[], hint?: string, always?: boolean}>}
 */
const READ_OPTIONS = {
  sheet: { hint: "By name, or by number from 1" },
  variables: { hint: "Such as X,y" },
  encoding: { hint: "Such as utf-8, windows-1252 or gbk" },
  delimiter: { options: Object.entries(DELIMITERS) },
  quoting: {
    label: "Quotes",
    options: [["double", "doubled"], "backslash", ["none", "plain text"]],
  },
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
  missing: { label: "Read as a gap", hint: "Such as -200,9999", always: true },
  types: { hint: "Such as zip:category,notes:text", always: true },
};

/** @param {string} key */
export const isReadOption = (key) => Object.hasOwn(READ_OPTIONS, key);

/** @param {string} key @param {string} given */
export function readOptionField(key, given) {
  const { label = words(key), options, hint } = READ_OPTIONS[key];
  const control = options ? select(options, given) : textInput(given);
  const shown = control instanceof HTMLSelectElement ? control.selectedOptions[0].text : given;
  return { key, label, given, shown, control, element: field(key, label, control, hint) };
}

/**
 * Uploads a dataset's file again. Guesses that may follow from a corrected one are made afresh.
 * @param {Dataset} dataset
 * @param {Record<string, string>} changes
 */
async function readAgain({ id, name, read_as: readAs }, changes, progress = progressBar()) {
  const keys = Object.keys(READ_OPTIONS);
  const firstChange = keys.findIndex((key) => key in changes);
  const kept = keys
    .filter((key, place) => place < firstChange || firstChange < 0 || key === "missing")
    .map((key) => [key, String(readAs[key] ?? "")]);
  const stated = Object.entries({ ...Object.fromEntries(kept), ...changes, name });
  const query = Object.fromEntries(stated.filter(([, text]) => text));
  const file = await getFile(path`v1/datasets/${id}/file`);
  go(route("datasets", (await upload([file], query, progress)).id));
}

/** @param {Warning} warning */
const suspectedGap = ({ code, message }) =>
  code === "suspected_missing" ? /`missing=([^`]+)`/.exec(message)?.[1] : undefined;

/** A stand-in for a gap would spoil a model, so these come before the training form. @param {Dataset} dataset */
export function suspectedGaps(dataset) {
  const standIns = new Set(dataset.warnings.flatMap((warning) => suspectedGap(warning) ?? []));
  return [...standIns].map((standIn) => {
    const alike = dataset.warnings.filter((warning) => suspectedGap(warning) === standIn);
    const others = alike.length > 1 ? ` and of ${count(alike.length - 1, "more column")}` : "";
    const missing = [dataset.read_as.missing ?? [], standIn].flat().join(",");
    return notice(
      "caution",
      `${standIn} stands apart from the other values of \`${alike[0].column}\`${others}. It may mean that nothing was measured.`,
      button(`Read ${standIn} as a gap`, () => readAgain(dataset, { missing }), "small"),
    );
  });
}

/** @param {Dataset} dataset */
export function reading(dataset) {
  const readAs = dataset.read_as;
  const settings = Object.entries(READ_OPTIONS)
    .filter(([key, { always }]) => always || readAs[key] != null)
    .map(([key]) => readOptionField(key, String(readAs[key] ?? "")));
  const progress = progressBar();
  const submit = () => {
    const changed = settings.filter(({ given, control }) => control.value !== given);
    const changes = Object.fromEntries(changed.map(({ key, control }) => [key, control.value]));
    return readAgain(dataset, changes, progress);
  };
  /** @type {[string, string][]} */
  const known = settings.filter(({ given }) => given).map(({ label, shown }) => [label, shown]);
  const fields = settings.map(({ element }) => element);
  return [
    facts([["Format", value(readAs.format)], ...known]),
    notes(dataset.warnings.filter((warning) => !suspectedGap(warning))),
    folded(
      "Correct it",
      muted("The file is read again as a new dataset, which takes over the name."),
      form("Read again", submit, div("fields", fields), progress),
    ),
  ];
}
