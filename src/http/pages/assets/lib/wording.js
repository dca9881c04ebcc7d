// The server's messages quote the API's names in backticks. Here they become the pages' labels.

/** By a name in the API, or for an option's value by `name=value`. @type {Map<string, string>} */
let labels = new Map();
/** The user's own names on this page, which may equal the API's. @type {Set<string>} */
const ownNames = new Set();

/** Advice that makes sense only in a request, and what it means here. @type {[RegExp, string][]} */
const PHRASES = [
  [
    / A request that sets one to `null` does without it\./,
    " The last box in the advanced settings turns that off.",
  ],
  [/, or add `\?force=true`/, ""],
  [/ with `DELETE [^`]+`/, ""],
  [/: send `Authorization: Bearer KEY`/, ". Reload the page to sign in"],
  [/Name it in `features`/g, "Tick it under `features`"],
  [/(leave (?:it|a column) out) with `exclude`/g, "$1 under `features`"],
  [/(it is not known when you predict, train again) with "exclude".*]/s, "$1 without it"],
  [/train again with "exclude".*]/s, "train again without them"],
  [/^The body has/, "The file has"],
  [/ A missing value is written as null or as an empty cell\./, ""],
  [/`model` name/g, "`model`"],
  [/`time_limit_s` ran out/, "The time limit ran out"],
  [/Add `[^`]+`, or the same with `mdy` or `ymd`,/, "Choose the order,"],
  [/, as in `(variables|encoding|timezone)=[^`]+`/, ""],
  [/^`search`/, "Trying several values"],
  [/`search`/g, "trying several values"],
  [/^`costs` sets/, "The costs set"],
  [/`costs` sets/g, "the costs set"],
  [/`costs`/g, "costs"],
];

/** @param {[string, string][]} entries The first label of a name counts. */
export const learnLabels = (entries) => void (labels = new Map(entries.toReversed()));

/** @param {(string | null | undefined)[]} names */
export const keepNames = (names) => names.forEach((name) => name && ownNames.add(name));

export const forgetNames = () => ownNames.clear();

/**
 * What a piece of advice such as `decimal=comma` or `types=zip:category` would state.
 * @param {string} code
 * @returns {ReadOption[]}
 */
export function optionsIn(code) {
  const [, key, value] = /^([a-z_]+)=(.*)$/s.exec(code) ?? [];
  if (!labels.has(key)) return [];
  const colon = value.lastIndexOf(":");
  if (key === "types")
    return [{ key: "type", column: value.slice(0, colon), value: value.slice(colon + 1) }];
  if (key !== "columns") return [{ key, value }];
  try {
    return Object.entries(JSON.parse(value)).flatMap(([column, options]) =>
      Object.entries(options).map(([key, value]) => ({ key, column, value })),
    );
  } catch {
    return []; // A column's name has a backtick, which cut the advice short.
  }
}

/** @param {string | undefined} label Of an option. @param {ReadOption} option */
export const forColumn = (label, { key, column }) =>
  column == null ? `${label}` : `${label} ${key === "missing" ? "in" : "of"} ${column}`;

/** @param {ReadOption} option */
export const optionLabel = ({ key, column, value }) =>
  `${forColumn(labels.get(key), { key, column, value })}: ${labels.get(`${key}=${value}`) ?? value}`;

/** @param {string} code */
function labelOf(code) {
  if (ownNames.has(code)) return undefined;
  const options = optionsIn(code);
  if (options.length > 0) return options.map(optionLabel).join(", ");
  // Values to search are typed into their parameter's field, and so are the entries of a list.
  const name = code.replace(/^(params|search)\./, "").replace(/(\[\d+])+$/, "");
  const [, outer, entry] = /^(derive|monotone|class_weights)\.(.+)$/s.exec(name) ?? [];
  return outer ? `${labels.get(outer)}: ${entry}` : labels.get(name);
}

/**
 * A message in pieces: plain text, a name as it was quoted, or the label that stands for it.
 * @param {string} message
 * @returns {{text: string, kind: "plain" | "name" | "label"}[]}
 */
export function reworded(message) {
  const text = PHRASES.reduce((text, [phrase, ours]) => text.replace(phrase, ours), message);
  return text.split(/`([^`]+)`/).map((part, index) => {
    const label = index % 2 ? labelOf(part) : undefined;
    return { text: label ?? part, kind: label ? "label" : index % 2 ? "name" : "plain" };
  });
}
