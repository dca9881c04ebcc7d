// How a file was read, and the ways to correct that.

import { div, fill, muted } from "../lib/dom.js";
import { count, value } from "../lib/format.js";
import { field, select } from "../lib/forms.js";
import { button, facts, folded, notes, notice } from "../lib/widgets.js";
import { optionLabel, optionsIn } from "../lib/wording.js";
import { columnOptions, gapsOf, hasWholeFile, readAgain } from "./read-again.js";
import {
  COLUMN_OPTIONS,
  FILE_OPTIONS,
  optionField,
  optionsForm,
  quotedIn,
} from "./read-options.js";

const MOST_NAMED_COLUMNS = 3;
/** Those that `doubts` shows. */
const DOUBTS = ["suspected_missing", "other_sheets"];

/** What may spoil a model, and so comes before the training form. @param {Dataset} dataset */
export const doubts = (dataset) => [otherSheets(dataset), suspectedGaps(dataset)];

/** @param {Dataset} dataset */
function sheetField({ read_as: readAs }) {
  const {
    sheet,
    sheets = [],
    hidden_sheets: hidden = [],
  } = /** @type {Record<string, string[]>} */ (readAs);
  const others = hidden.map((name) => /** @type {Choice} */ ([name, `${name} (hidden)`]));
  return optionField({ key: "sheet", value: sheet }, [...sheets, ...others]);
}

/** @param {Dataset} dataset */
function otherSheets(dataset) {
  if (!hasWholeFile(dataset) || !dataset.warnings.some(({ code }) => code === "other_sheets"))
    return null;
  const choice = optionsForm("Read this sheet", [sheetField(dataset)], (changes, progress) =>
    readAgain(dataset, changes, progress),
  );
  return notice("info", "The workbook has several sheets, and only one was read.", choice);
}

/** @param {Dataset} dataset */
function suspectedGaps(dataset) {
  const standIns = new Set(dataset.columns.flatMap((column) => column.suspected_missing ?? []));
  return [...standIns].map((standIn) => {
    const names = dataset.columns
      .filter((column) => column.suspected_missing === standIn)
      .map(({ name }) => name);
    const rest = names.length - MOST_NAMED_COLUMNS;
    const named = names.slice(0, MOST_NAMED_COLUMNS).map((name) => `\`${name}\``);
    const where = new Intl.ListFormat("en").format(
      rest > 0 ? [...named, count(rest, "more column")] : named,
    );
    const mend = () =>
      readAgain(
        dataset,
        names.map((column) => ({
          key: "missing",
          column,
          value: [...gapsOf(dataset, column), String(standIn)],
        })),
      );
    return notice(
      "caution",
      `${standIn} stands apart from the other values of ${where}. It may mean that nothing was measured.`,
      hasWholeFile(dataset) && button(`Read ${standIn} as a gap`, mend, "small"),
    );
  });
}

/**
 * A form that corrects one column, and leaves the others as they were read.
 * @param {Dataset} dataset
 */
export function columnCorrection(dataset) {
  const chosen = select(dataset.columns.map(({ name }) => name));
  const place = div("stack");
  function show() {
    const { name: column, type } = dataset.columns[chosen.selectedIndex];
    /** @type {Record<string, unknown>} */
    const read = {
      decimal: "",
      date_order: "",
      timezone: "",
      ...columnOptions(dataset).get(column),
      type,
      missing: gapsOf(dataset, column),
    };
    const fields = Object.keys(COLUMN_OPTIONS)
      .filter((key) => key in read)
      .map((key) => optionField({ key, column, value: read[key] }));
    const [{ control: kind }] = fields;
    function followType() {
      for (const { key, element } of fields.filter(
        ({ key }) => key !== "type" && key !== "missing",
      )) {
        element.hidden =
          kind.value !== (key === "date_order" || key === "timezone" ? "datetime" : "number");
      }
    }
    kind.onchange = followType;
    followType();
    fill(
      place,
      optionsForm("Change this column", fields, (changes, progress) =>
        readAgain(dataset, changes, progress),
      ),
    );
  }
  chosen.onchange = show;
  show();
  const element = folded(
    "Correct one column",
    div("fields", field("column", "Column", chosen)),
    place,
  );
  return {
    element,
    /** @param {string} name */
    open(name) {
      [chosen.value, element.open] = [name, true];
      show();
      place.querySelector("select")?.focus();
    },
  };
}

/** The button that does what a warning offers. @param {Dataset} dataset @param {Warning} warning */
function remedy(dataset, { message }) {
  const changes = quotedIn(message)
    .map(optionsIn)
    .find((options) => options.length > 0);
  if (!changes || !hasWholeFile(dataset)) return null;
  const control = button("Read it so", () => readAgain(dataset, changes), "small");
  control.ariaDescription = changes.map(optionLabel).join(", ");
  return control;
}

/** @param {Dataset} dataset */
export function reading(dataset) {
  const readAs = dataset.read_as;
  const hasTimes = dataset.columns.some(({ type }) => type === "datetime");
  const fields = Object.keys(FILE_OPTIONS)
    .filter((key) => readAs[key] != null || (key === "timezone" && hasTimes))
    .map((key) =>
      key === "sheet" ? sheetField(dataset) : optionField({ key, value: readAs[key] }),
    );
  /** @type {[string, string][]} */
  const known = fields.filter(({ shown }) => shown).map(({ label, shown }) => [label, shown]);
  return [
    facts([["Format", value(readAs.format)], ...known]),
    notes(
      dataset.warnings.filter(({ code }) => !DOUBTS.includes(code)),
      (warning) => remedy(dataset, warning),
    ),
    hasWholeFile(dataset)
      ? folded(
          "Correct it",
          muted(
            "The file is read again. Models that were trained on the earlier reading stay as they are.",
          ),
          optionsForm("Read again", fields, (changes, progress) =>
            readAgain(dataset, changes, progress),
          ),
        )
      : muted(
          "This is how the added rows were read. To correct a dataset, do so before adding rows.",
        ),
  ];
}
