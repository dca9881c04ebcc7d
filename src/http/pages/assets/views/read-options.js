// The options for reading a file, and the form in which they are chosen.

import { Problem } from "../lib/api.js";
import { div } from "../lib/dom.js";
import {
  YES_OR_NO,
  field,
  form,
  progressBar,
  select,
  severalOf,
  showProblem,
  textInput,
} from "../lib/forms.js";
import { forColumn, optionsIn } from "../lib/wording.js";

/** @type {Choice[]} */
const ENCODINGS = [
  ["utf-8", "UTF-8"],
  ["utf-16le", "UTF-16"],
  ["windows-1252", "Western (windows-1252)"],
  ["windows-1250", "Central European (windows-1250)"],
  ["windows-1257", "Baltic (windows-1257)"],
  ["windows-1251", "Cyrillic (windows-1251)"],
  ["windows-1253", "Greek (windows-1253)"],
  ["windows-1254", "Turkish (windows-1254)"],
  ["windows-1255", "Hebrew (windows-1255)"],
  ["windows-1256", "Arabic (windows-1256)"],
  ["windows-1258", "Vietnamese (windows-1258)"],
  ["windows-874", "Thai (windows-874)"],
  ["gbk", "Simplified Chinese (GBK)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["shift_jis", "Japanese (Shift JIS)"],
  ["euc-kr", "Korean (EUC-KR)"],
  ["macintosh", "Western (Mac)"],
];

/** @typedef {Record<string, {label: string, options?: Choice[], hint?: string, unset?: string}>} OptionTable */

/** For the whole file, in the order in which it is read. @type {OptionTable} */
export const FILE_OPTIONS = {
  sheet: { label: "Sheet", options: [] },
  variables: { label: "Variables", options: [] },
  encoding: { label: "Encoding", options: ENCODINGS },
  delimiter: {
    label: "Delimiter",
    options: [
      [",", "comma"],
      [";", "semicolon"],
      ["\t", "tab"],
      ["|", "pipe"],
      [" ", "spaces"],
      "none",
    ],
  },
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
    label: "Date order",
    options: [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  },
  timezone: {
    label: "Time zone",
    options: [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])],
    unset: "as written",
  },
  missing: { label: "Read as a gap", hint: "Such as -200, 9999" },
};

/** For one column. @type {OptionTable} */
export const COLUMN_OPTIONS = {
  type: { label: "Type", options: ["number", "category", "text", "datetime"] },
  decimal: FILE_OPTIONS.decimal,
  date_order: FILE_OPTIONS.date_order,
  timezone: FILE_OPTIONS.timezone,
  duration: {
    label: "Meaning of 5:30",
    options: [
      ["h:mm", "hours and minutes"],
      ["m:ss", "minutes and seconds"],
    ],
  },
  limits: {
    label: "Meaning of <1",
    options: [
      ["half", "0.5"],
      ["limit", "1"],
    ],
  },
  unmarked: { label: "A bare amount", options: ["credit", "debit"] },
  missing: FILE_OPTIONS.missing,
};

/** An option as it is typed. A space after each comma keeps two numbers from looking like one. @param {unknown} option */
export function typed(option) {
  if (!Array.isArray(option)) return String(option ?? "");
  return option.some((entry) => entry.includes(",")) ? JSON.stringify(option) : option.join(", ");
}

/** The list that `typed` gave. @param {string} text @returns {string[]} */
export const listIn = (text) =>
  /^\[".*"]$/.test(text)
    ? JSON.parse(text)
    : text.split(",").flatMap((entry) => entry.trim() || []);

/**
 * The query that states these options. A later one overrules an earlier one.
 * @param {ReadOption[]} options
 * @returns {Record<string, string>}
 */
export function queryOf(options) {
  const [whole, columns, types] = [new Map(), new Map(), new Map()];
  for (const { key, column, value, isGuess } of options) {
    if (column == null) whole.set(key, typed(value));
    // The server gives `types` back as it was sent, which tells the user's types from its guesses.
    else if (key === "type" && !isGuess && !column.includes(",")) types.set(column, value);
    else {
      const stated = key === "missing" ? listIn(typed(value)) : value === "" ? null : value;
      columns.set(column, { ...columns.get(column), [key]: stated });
    }
  }
  whole.set("types", [...types].map((entry) => entry.join(":")).join(","));
  if (columns.size > 0) whole.set("columns", JSON.stringify(Object.fromEntries(columns)));
  return Object.fromEntries([...whole].filter(([, text]) => text));
}

/**
 * @param {ReadOption} option With the value that the field starts at.
 * @param {Choice[]} [choices] Those that depend on the file, such as its sheets.
 */
export function optionField({ key, column, value }, choices) {
  const about = (column == null ? FILE_OPTIONS : COLUMN_OPTIONS)[key];
  const { options, hint, unset } = about;
  const label = forColumn(about.label, { key, column, value });
  const given = key === "encoding" ? typed(value).toLowerCase() : typed(value);
  /** @type {Choice[]} */
  const empty = given && !unset ? [] : [["", unset ?? (column == null ? "Choose…" : "guess it")]];
  const list = options && key !== "variables" && select([...empty, ...(choices ?? options)], given);
  const control =
    list || textInput(key === "variables" && given ? JSON.stringify(given.split(",")) : given);
  const read = () =>
    key === "variables" ? JSON.parse(control.value || "[]").join(",") : control.value;
  const content =
    key === "variables"
      ? severalOf(choices?.map(String) ?? listIn(given), control, "all")
      : control;
  return {
    key,
    column,
    label,
    control,
    shown: given && (list ? list.selectedOptions[0].text : given),
    element: field(column == null ? key : `columns.${column}.${key}`, label, content, hint),
    /** @returns {ReadOption[]} */
    changes: () => (read() === given ? [] : [{ key, column, value: read() }]),
  };
}

/** @param {string} message */
export const quotedIn = (message) => [...message.matchAll(/`([^`]+)`/g)].map(([, code]) => code);

/** The fields that may settle a refusal. @param {unknown} error */
export const wantedFields = (error) =>
  error instanceof Problem && error.body.status === 422 ? fieldsNamedIn(error.body) : [];

/** A field for each option that a refusal or a warning speaks of. @param {ProblemBody} problem */
export function fieldsNamedIn({ detail, field: name = "", column }) {
  const codes = quotedIn(detail).filter((code) => code !== column);
  const advised = codes
    .flatMap(optionsIn)
    .filter(({ key }) => key in COLUMN_OPTIONS || key in FILE_OPTIONS);
  /** @type {ReadOption[]} */
  const named = [name, ...codes]
    .filter((key) => Object.hasOwn(FILE_OPTIONS, key))
    .map((key) => ({ key, value: "" }));
  // Only the message knows what the file holds. It gives each variable with its shape.
  const variables = [...detail.matchAll(/`([^`]+)` \(\d+ × \d+\)/g)].map(
    ([, variable]) => variable,
  );
  return [...advised, ...named]
    .filter(({ key }, place, all) => all.findIndex((other) => other.key === key) === place)
    .map((option) => {
      const choices = {
        variables,
        sheet: option.value ? [typed(option.value)] : codes.filter((code) => code !== "sheet"),
      }[option.key];
      return optionField({ ...option, value: "" }, choices);
    });
}

/**
 * A form that sends the options that were changed. It gains the fields that a refusal asks for.
 * @param {string} label
 * @param {ReturnType<typeof optionField>[]} fields
 * @param {(changes: ReadOption[], progress: HTMLProgressElement) => Promise<void>} read
 * @param {unknown} [refusal] One that it starts with.
 */
export function optionsForm(label, fields, read, refusal) {
  const progress = progressBar();
  const place = div(
    refusal ? "fields roomy" : "fields",
    fields.map(({ element }) => element),
  );
  /** Adds its fields, and gives the refusal as one of the first of them. @param {unknown} error */
  function follow(error) {
    const wanted = wantedFields(error);
    for (const added of wanted) {
      const at = fields.findIndex(
        ({ key, column }) => key === added.key && column === added.column,
      );
      if (at < 0) place.append(fields[fields.push(added) - 1].element);
      else if (added.key === "variables")
        fields.splice(at, 1, added)[0].element.replaceWith(added.element);
    }
    if (!(error instanceof Problem) || wanted[0]?.column == null) return error;
    return new Problem({ ...error.body, field: wanted[0].control.dataset.field });
  }
  const submit = () =>
    read(
      fields.flatMap(({ changes }) => changes()),
      progress,
    ).catch((error) => Promise.reject(follow(error)));
  const element = form(label, submit, place, progress);
  if (refusal) showProblem(element, follow(refusal));
  return element;
}
