// How a file was read, and the ways to correct that.

import { Problem, getFile, path, upload } from "../lib/api.js";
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
  missing: { label: "Read as a gap", hint: "Such as -200,9999" },
  types: { hint: "Such as zip:category,notes:text" },
};

/** These are never guessed, so no correction makes them stale. */
const STATED = ["missing", "types"];

/** The option that a refusal asks for, such as which variables to take. @param {unknown} error */
export function wantedOption(error) {
  const key = (error instanceof Problem && error.body.field) || "";
  return Object.hasOwn(READ_OPTIONS, key) ? key : undefined;
}

/** @param {string} key @param {string} given */
function optionField(key, given) {
  const { label = words(key), options, hint } = READ_OPTIONS[key];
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
 * Uploads a dataset's file again. Guesses that may follow from a corrected one are made afresh.
 * @param {Dataset} dataset
 * @param {Record<string, string>} changes
 */
async function readAgain({ id, name, read_as: readAs }, changes, progress = progressBar()) {
  const keys = Object.keys(READ_OPTIONS);
  const firstChange = keys.findIndex((key) => key in changes);
  const kept = keys
    .filter((key, place) => place < firstChange || firstChange < 0 || STATED.includes(key))
    .map((key) => [key, String(readAs[key] ?? "")]);
  const stated = Object.entries({ ...Object.fromEntries(kept), ...changes, name });
  const query = Object.fromEntries(stated.filter(([, text]) => text));
  const file = await getFile(path`v1/datasets/${id}/file`);
  go(route("datasets", (await upload([file], query, progress)).id));
}

/** The file of a dataset that extends another has only the added rows. @param {Dataset} dataset */
const hasWholeFile = ({ warnings }) => warnings.every(({ code }) => code !== "extended");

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
      hasWholeFile(dataset) &&
        button(`Read ${standIn} as a gap`, () => readAgain(dataset, { missing }), "small"),
    );
  });
}

/** @param {Dataset} dataset */
export function reading(dataset) {
  const readAs = dataset.read_as;
  const fields = Object.keys(READ_OPTIONS)
    .filter((key) => STATED.includes(key) || readAs[key] != null)
    .map((key) => optionField(key, String(readAs[key] ?? "")));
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
          readAgain(dataset, changes, progress),
        ),
      ),
  ];
}
