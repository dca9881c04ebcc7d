// Reading a dataset's file again with a correction, so that nothing else changes.

import { Problem, getFile, path, upload } from "../lib/api.js";
import { replacePage, route } from "../lib/dom.js";
import { progressBar } from "../lib/forms.js";
import { optionLabel } from "../lib/wording.js";
import { FILE_OPTIONS, listIn, queryOf, typed } from "./read-options.js";

const HEADER = ["header", "header_rows", "units_row"];
const CELLS = ["skip_rows", ...HEADER, "decimal", "date_order"];

/**
 * The guesses that rest on an option, and are made afresh when it changes.
 * @type {Record<string, string[]>}
 */
const DEPENDENTS = {
  sheet: [...CELLS, "totals_row"],
  variables: CELLS,
  delimiter: ["quoting", ...CELLS],
  skip_rows: HEADER,
  header: HEADER,
  header_rows: HEADER,
};

/** @param {Dataset} dataset */
export const columnOptions = ({ read_as: readAs }) =>
  new Map(
    Object.entries(/** @type {Record<string, Record<string, unknown>>} */ (readAs.columns ?? {})),
  );

/** The file of a dataset that extends another has only the added rows. @param {Dataset} dataset */
export const hasWholeFile = ({ warnings }) => warnings.every(({ code }) => code !== "extended");

/** @param {Dataset} dataset @param {string} name @returns {string[]} */
export const gapsOf = (dataset, name) =>
  listIn(typed(columnOptions(dataset).get(name)?.missing ?? dataset.read_as.missing));

/**
 * The options that read the file as it was read, but for what follows from `changes`.
 * @param {Dataset} dataset
 * @param {ReadOption[]} changes
 * @returns {ReadOption[]}
 */
function keptOptions(dataset, changes) {
  const readAs = dataset.read_as;
  const changed = new Map(
    changes.filter(({ column }) => column == null).map(({ key, value }) => [key, value]),
  );
  const stale = new Set([...changed.keys()].flatMap((key) => DEPENDENTS[key] ?? []));
  const ofColumns = [...columnOptions(dataset)].flatMap(([column, options]) =>
    Object.entries(options).map(([key, value]) => ({ key, column, value, isGuess: true })),
  );
  // A file shows a decimal mark even if no cell had one.
  if (changed.size > 0 && !ofColumns.some(({ key }) => key === "decimal")) stale.add("decimal");

  /** @param {(typeof ofColumns)[number]} option */
  function isKept({ key, column, value }) {
    if (changed.size === 0) return true;
    // A type may follow from any change. The user's own are in `types`, which takes no comma.
    if (key === "type") return column.includes(",");
    if (stale.has(key) || (changed.has(key) && value === "UTC")) return false;
    return typed(value) !== typed(readAs[key]);
  }
  /** A column's gaps replace the file's, so they must follow a change to those. @param {ReadOption} option */
  function withFileGaps(option) {
    if (option.key !== "missing" || !changed.has("missing")) return option;
    const [own, before, now] = [option.value, readAs.missing, changed.get("missing")].map((gaps) =>
      listIn(typed(gaps)),
    );
    const kept = own.filter((gap) => now.includes(gap) || !before.includes(gap));
    return {
      ...option,
      value: [...new Set([...kept, ...now.filter((gap) => !before.includes(gap))])],
    };
  }
  const types = listIn(typed(readAs.types)).map((entry) => {
    const colon = entry.lastIndexOf(":");
    return { key: "type", column: entry.slice(0, colon).trim(), value: entry.slice(colon + 1) };
  });
  const ofFile = Object.keys(FILE_OPTIONS).filter((key) => !stale.has(key));
  return [
    ...ofFile.map((key) => ({ key, value: readAs[key] })),
    ...ofColumns.filter(isKept).map(withFileGaps),
    ...types,
  ];
}

/**
 * Uploads a dataset's file again, and shows the new dataset in its place.
 * @param {Dataset} dataset
 * @param {ReadOption[]} changes
 */
export async function readAgain(dataset, changes, progress = progressBar()) {
  if (changes.length === 0) throw new Problem({ detail: "Nothing is changed yet." });
  const file = await getFile(path`v1/datasets/${dataset.id}/file`);
  /** @param {ReadOption[]} kept */
  const send = (kept) =>
    upload([file], { ...queryOf([...kept, ...changes]), name: dataset.name }, progress);
  const kept = keptOptions(dataset, changes);
  const more = changes.length > 3 ? `, and ${changes.length - 3} more` : "";
  const shown = changes
    .slice(0, 3)
    .map((change) => optionLabel({ ...change, value: typed(change.value) || "none" }));
  let done = `The file was read again. ${shown.join("; ")}${more}.`;
  const { id } = await send(kept).catch((error) => {
    if (!(error instanceof Problem) || error.body.code !== "unknown_column") throw error;
    done += " It now has other columns, so corrections of single columns no longer apply.";
    return send(kept.filter(({ column }) => column == null));
  });
  replacePage(route("datasets", id), done);
}
