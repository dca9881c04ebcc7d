// How a file was read, and the ways to correct that.

import { Problem, getFile, path, upload } from "../lib/api.js";
import { div, fill, go, muted, route } from "../lib/dom.js";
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
 * offered if the file was read with it, or is one of `STATED`.
 * @type {Record<string, {label?: string, options?: Choice[], hint?: string}>}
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
  header_rows: { label: "Rows in the header" },
  units_row: { label: "Row of units", options: YES_OR_NO },
  totals_row: { label: "Rows of totals", options: YES_OR_NO },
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
  timezone: { label: "Time zone", hint: "Such as Europe/Berlin" },
  missing: { label: "Read as a gap", hint: "Such as -200, 9999" },
  types: { hint: "Such as zip:category,notes:text" },
  columns: { label: "Single columns", hint: 'Such as {"price": {"decimal": "comma"}}' },
};

/** What can be stated for one column. Those that are not `READ_OPTIONS` apply to few columns. */
const COLUMN_OPTIONS = /** @type {typeof READ_OPTIONS} */ ({
  type: { label: "Its type", options: ["number", "category", "text", "datetime"] },
  decimal: { ...READ_OPTIONS.decimal, label: "Its mark" },
  date_order: { ...READ_OPTIONS.date_order, label: "Its order" },
  timezone: { ...READ_OPTIONS.timezone, label: "Its zone" },
  duration: { label: "5:30 is", options: ["h:mm", "m:ss"] },
  limits: {
    label: "<1 is",
    options: [
      ["half", "0.5"],
      ["limit", "1"],
    ],
  },
  unmarked: { label: "A bare amount is", options: ["credit", "debit"] },
  missing: { ...READ_OPTIONS.missing, label: "Its gaps" },
});

/** These are never guessed, so no correction makes them stale. */
const STATED = ["timezone", "missing", "types"];

/** An option as it is typed. A space after each comma keeps two numbers from looking like one. @param {unknown} option */
function typed(option) {
  if (!Array.isArray(option)) return String(option ?? "");
  return option.some((entry) => entry.includes(",")) ? JSON.stringify(option) : option.join(", ");
}

/** The list that `typed` gave. @param {string} text @returns {string[]} */
const listIn = (text) =>
  text.startsWith("[") ? JSON.parse(text) : text.split(",").flatMap((entry) => entry.trim() || []);

/** @param {Dataset} dataset */
const columnOptions = ({ read_as: readAs }) =>
  /** @type {Record<string, Record<string, unknown>>} */ (readAs.columns ?? {});

/** The option that a refusal asks for, such as which variables to take. @param {unknown} error */
export function wantedOption(error) {
  const [key] = ((error instanceof Problem && error.body.field) || "").split(".");
  return Object.hasOwn(READ_OPTIONS, key) ? key : undefined;
}

/** @param {string} key @param {string} given */
function optionField(key, given, { label = words(key), options, hint } = READ_OPTIONS[key]) {
  const control = options ? select(options, given) : textInput(given);
  const shown = control instanceof HTMLSelectElement ? control.selectedOptions[0].text : given;
  return { key, label, given, shown, control, element: field(key, label, control, hint) };
}

/**
 * A form that sends the options that were changed, and those that a refusal has asked for.
 * @param {string} label
 * @param {ReturnType<typeof optionField>[]} fields
 * @param {(options: Record<string, string>, progress: HTMLProgressElement) => Promise<void>} read
 * @param {string} [wanted]
 */
export function optionsForm(label, fields, read, wanted) {
  const [place, progress] = [
    div(
      "fields",
      fields.map(({ element }) => element),
    ),
    progressBar(),
  ];
  const asked = new Set();
  /** @param {string} [key] */
  function ask(key) {
    if (!key) return;
    asked.add(key);
    if (fields.some((known) => known.key === key)) return;
    const added = optionField(key, "");
    fields.push(added);
    place.append(added.element);
  }
  ask(wanted);
  async function submit() {
    const sent = fields.filter(
      ({ key, given, control }) => asked.has(key) || control.value !== given,
    );
    try {
      await read(
        Object.fromEntries(sent.map(({ key, control }) => [key, control.value])),
        progress,
      );
    } catch (error) {
      ask(wantedOption(error));
      throw error;
    }
  }
  return form(label, submit, place, progress);
}

/**
 * Each column's options, without those that `changes` to the whole file's are meant to replace.
 * @param {Dataset} dataset
 * @param {Record<string, string>} changes
 */
function keptColumns(dataset, changes) {
  const [readAs, keys] = [dataset.read_as, Object.keys(READ_OPTIONS)];
  const changesLayout = keys.slice(0, keys.indexOf("decimal")).some((key) => key in changes);
  /** @param {[string, unknown]} option */
  function isKept([key, option]) {
    const isOwn = typed(option) !== typed(readAs[key]) && option !== "UTC";
    if (changesLayout) return key === "missing" && isOwn;
    if (key === "type") return !("types" in changes || "missing" in changes);
    return isOwn || !(key in changes);
  }
  const kept = Object.entries(columnOptions(dataset))
    .map(([name, options]) => [name, Object.fromEntries(Object.entries(options).filter(isKept))])
    .filter(([, options]) => Object.keys(options).length > 0);
  return Object.fromEntries(kept);
}

/**
 * Uploads a dataset's file again. Guesses that may follow from a corrected one are made afresh.
 * @param {Dataset} dataset
 * @param {Record<string, string>} changes
 * @param {Record<string, object>} [byColumn] Changes to single columns.
 */
async function readAgain(dataset, changes, byColumn = {}, progress = progressBar()) {
  const { id, name, read_as: readAs } = dataset;
  const keys = Object.keys(READ_OPTIONS);
  const firstChange = keys.findIndex((key) => key in changes);
  const kept = keys
    .filter((key, place) => place < firstChange || firstChange < 0 || STATED.includes(key))
    .map((key) => [key, typed(readAs[key])]);
  const columns = new Map(Object.entries(keptColumns(dataset, changes)));
  for (const [column, options] of Object.entries(byColumn)) {
    columns.set(column, { ...columns.get(column), ...options });
  }
  const stated = Object.entries({
    ...Object.fromEntries(kept),
    columns: JSON.stringify(Object.fromEntries(columns)),
    ...changes,
    name,
  });
  const query = Object.fromEntries(stated.filter(([, text]) => text));
  const file = await getFile(path`v1/datasets/${id}/file`);
  go(route("datasets", (await upload([file], query, progress)).id));
}

/** The file of a dataset that extends another has only the added rows. @param {Dataset} dataset */
const hasWholeFile = ({ warnings }) => warnings.every(({ code }) => code !== "extended");

/** @param {Warning} warning */
const suspectedGap = ({ code, message }) =>
  code === "suspected_missing" ? /`missing=([^`]+)`/.exec(message)?.[1] : undefined;

/** @param {Dataset} dataset @param {string} name */
const gapsOf = (dataset, name) =>
  /** @type {string[]} */ (columnOptions(dataset)[name]?.missing ?? dataset.read_as.missing ?? []);

/** A stand-in for a gap would spoil a model, so these come before the training form. @param {Dataset} dataset */
export function suspectedGaps(dataset) {
  const standIns = new Set(dataset.warnings.flatMap((warning) => suspectedGap(warning) ?? []));
  return [...standIns].map((standIn) => {
    const alike = dataset.warnings.filter((warning) => suspectedGap(warning) === standIn);
    const others = alike.length > 1 ? ` and of ${count(alike.length - 1, "more column")}` : "";
    const byColumn = Object.fromEntries(
      dataset.columns
        .filter((column) => column.suspected_missing === Number(standIn))
        .map(({ name }) => [name, { missing: [...gapsOf(dataset, name), standIn] }]),
    );
    return notice(
      "caution",
      `${standIn} stands apart from the other values of \`${alike[0].column}\`${others}. It may mean that nothing was measured.`,
      hasWholeFile(dataset) &&
        button(`Read ${standIn} as a gap`, () => readAgain(dataset, {}, byColumn), "small"),
    );
  });
}

/** A form that corrects one column, and leaves the others as they were read. @param {Dataset} dataset */
function columnForm(dataset) {
  const chosen = select(dataset.columns.map(({ name }) => name));
  const [place, progress] = [div("fields"), progressBar()];
  const choice = field("column", "Column", chosen);
  /** @type {ReturnType<typeof optionField>[]} */
  let fields = [];
  function show() {
    const { name, type } = dataset.columns[chosen.selectedIndex];
    /** @type {Record<string, unknown>} */
    const read = {
      ...(type === "number" && { decimal: dataset.read_as.decimal ?? "." }),
      ...(type === "datetime" && { timezone: "" }),
      ...columnOptions(dataset)[name],
      type,
      missing: gapsOf(dataset, name),
    };
    fields = Object.entries(COLUMN_OPTIONS)
      .filter(([key]) => key in read)
      .map(([key, option]) => optionField(key, typed(read[key]), option));
    fill(
      place,
      fields.map(({ element }) => element),
    );
  }
  function submit() {
    const name = chosen.value;
    const changed = fields.filter(({ given, control }) => control.value !== given);
    const options = Object.fromEntries(
      changed.map(({ key, control: { value } }) => [
        key,
        key === "missing" ? listIn(value) : value || null,
      ]),
    );
    // `types` would overrule the column's own type.
    const types = typed(dataset.read_as.types).split(",");
    const others = types.filter((entry) => entry.slice(0, entry.lastIndexOf(":")).trim() !== name);
    const readAs = { ...dataset.read_as, ...("type" in options && { types: others.join(",") }) };
    return readAgain({ ...dataset, read_as: readAs }, {}, { [name]: options }, progress);
  }
  chosen.onchange = show;
  show();
  return form("Change this column", submit, div("fields", choice), place, progress);
}

/** @param {Dataset} dataset */
export function reading(dataset) {
  const readAs = dataset.read_as;
  const fields = Object.keys(READ_OPTIONS)
    .filter((key) => key !== "columns" && (STATED.includes(key) || readAs[key] != null))
    .filter((key) => key !== "timezone" || dataset.columns.some(({ type }) => type === "datetime"))
    .map((key) => optionField(key, typed(readAs[key])));
  /** @type {[string, string][]} */
  const known = fields.filter(({ given }) => given).map(({ label, shown }) => [label, shown]);
  return [
    facts([["Format", value(readAs.format)], ...known]),
    notes(dataset.warnings.filter((warning) => !suspectedGap(warning))),
    hasWholeFile(dataset) &&
      folded(
        "Correct it",
        muted("The file is read again as a new dataset, which takes over the name."),
        optionsForm("Read again", fields, (changes, progress) =>
          readAgain(dataset, changes, {}, progress),
        ),
      ),
    hasWholeFile(dataset) && folded("Correct one column", columnForm(dataset)),
  ];
}
