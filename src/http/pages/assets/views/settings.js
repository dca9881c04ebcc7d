// What the training form can set, and how its text becomes a request.

import { Problem, algorithms } from "../lib/api.js";
import { words } from "../lib/format.js";
import { YES_OR_NO } from "../lib/forms.js";

/**
 * A parameter's name as the form has it, for this algorithm or else for the first that takes it.
 * @param {string} name
 * @param {string} [algorithm]
 */
export function labelOf(name, algorithm = "") {
  const owners = [algorithms.get(algorithm), ...algorithms.values()];
  const all = owners.flatMap((owner) => owner?.parameters ?? []);
  return all.find((one) => one.name === name)?.label ?? words(name);
}

/** Everything that was set for one fit, by its name in the API. @param {Settings} settings */
export function settingsOf({ params, degree, knots, generate, scaling, target_transform }) {
  const all = Object.entries({ ...params, degree, knots, generate, scaling, target_transform });
  return Object.fromEntries(all.filter(([, setting]) => setting != null));
}

/** A parameter's help, which may name the others. @param {string} help @param {string} algorithm */
const withLabels = (help, algorithm) =>
  help.replace(/`([^`]+)`/g, (_, word) => {
    const named = algorithms.get(algorithm)?.parameters.find(({ name }) => name === word);
    return named ? `“${named.label ?? words(word)}”` : word.replaceAll("_", " ");
  });

/** Several values for `k` are a search, which says the same. @param {{name: string}} parameter */
const isOffered = ({ name }) => name !== "k_choices";

/** @param {string} algorithm @returns {Setting[]} */
export const paramsOf = (algorithm) =>
  (algorithms.get(algorithm)?.parameters ?? [])
    .filter(isOffered)
    .map(({ name, label, help, schema, ...rest }) => {
      const usual = rest.default === true ? "yes" : rest.default === false ? "no" : rest.default;
      const hint = withLabels(help, algorithm) + (usual == null ? "" : ` The default is ${usual}.`);
      /** @type {Setting} */
      const setting = { path: `params.${name}`, label: label ?? words(name), hint };
      setting.meaning = JSON.stringify([schema, rest.default]);
      if (schema.type === "boolean") setting.options = YES_OR_NO;
      if (schema.enum)
        setting.options = schema.enum.map((word) => [word, word.replaceAll("_", " ")]);
      if (schema.items) setting.kind = schema.items.items ? "json" : "list";
      return setting;
    });

/** @type {Setting[]} */
export const FEATURE_SETTINGS = [
  { path: "degree", label: "Degree", hint: "2 adds squares and products" },
  { path: "knots", label: "Knots", hint: "8 lets each number act as a curve" },
  {
    path: "generate",
    label: "Generate features",
    options: YES_OR_NO,
    hint: "Adds the products, ratios and pairs that help",
  },
  { path: "scaling", label: "Scaling", options: ["standard", "range", "none"] },
  {
    path: "derive",
    label: "New features",
    kind: "formulas",
    hint: "One on a line, such as area = width * depth",
  },
];

/** @type {Setting[]} */
export const JOB_SETTINGS = [
  { path: "model", label: "Model name", kind: "text", hint: "A name in use gets a new version" },
  {
    path: "promote",
    label: "Make it the default",
    kind: "json",
    options: [
      ["true", "yes"],
      ['"if_better"', "if it is better"],
    ],
    unset: "if it is the first",
    hint: "Apps that call the name get its default version",
  },
  { path: "time_limit_s", label: "Time limit in seconds" },
  { path: "seed", label: "Seed" },
  { path: "notes", label: "Notes", kind: "text" },
  { path: "tags", label: "Tags", kind: "words", hint: "With commas between them" },
];

/** @type {Setting} */
export const EFFORT = {
  path: "effort",
  label: "Effort",
  options: ["quick", "best"],
  unset: "normal",
  hint: "More effort tries more models, and takes longer.",
};

/** What a new version takes from its name's default one, unless it is stated or `null`. */
export const INHERITED = ["loss", "monotone", "positive", "costs", "threshold"];

/** Only these can be searched. @param {string} path */
const searchKey = (path) =>
  /^(?:params\.(.+)|(degree|knots|scaling))$/.exec(path)?.slice(1).join("");

/** @param {string} text */
function literal(text) {
  if (text === "true" || text === "false") return text === "true";
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** @param {string} text */
const literals = (text) =>
  text
    .split(/[\s,;[\]]+/)
    .filter(Boolean)
    .map(literal);

/**
 * The text that stands for a setting of a request.
 * @param {Partial<JobRequest>} request
 * @param {Setting} setting
 */
export function textOf(request, { path, kind }) {
  const [outer, inner] = path.split(".");
  const stated = inner ? Object(request[outer])[inner] : request[outer];
  const given = stated ?? request.search?.[searchKey(path) ?? ""];
  if (given == null) return "";
  if (kind === "formulas")
    return Object.entries(given)
      .map((entry) => entry.join(" = "))
      .join("\n");
  if (kind === "json" || kind === "columns") return JSON.stringify(given);
  const text = (/** @type {unknown} */ one) =>
    Array.isArray(one) ? `[${one.join(", ")}]` : String(one);
  return Array.isArray(given) ? given.map(text).join(", ") : text(given);
}

/**
 * Puts what the user typed for a setting into a request.
 * @param {JobRequest} request
 * @param {Setting} setting
 * @param {string} text
 */
export function apply(request, { path, kind, required }, text) {
  if (!text && required) throw new Problem({ field: path, detail: required });
  if (!text.trim()) return;
  // "0,5" and "1,000" are each one number to some people, so only ", " parts values for sure.
  if (!kind && /\d,\d/.test(text)) {
    const detail = "Write a number like 0.5 or 1000, and put a space after a comma between values.";
    throw new Problem({ field: path, detail });
  }
  const lists = kind === "list" ? (text.match(/\[[^\]]*]/g) ?? []) : [];
  const values = lists.length > 1 ? lists.map(literals) : literals(text);
  const searched = (lists.length > 1 || (!kind && values.length > 1)) && searchKey(path);
  const read = {
    text: () => text,
    dataset: () => text.trim(),
    words: () =>
      text
        .split(",")
        .map((word) => word.trim())
        .filter(Boolean),
    column: () => text,
    columns: () => JSON.parse(text),
    list: () => values,
    json: () => JSON.parse(text),
    formulas: () => formulas(text, path),
  };
  const [outer, inner] = searched ? ["search", searched] : path.split(".");
  const value = kind ? read[kind]() : values.length > 1 ? values : values[0];
  request[outer] = inner ? { ...Object(request[outer]), [inner]: value } : value;
}

/** @param {string} text @param {string} field */
function formulas(text, field) {
  const entries = text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, formula] = /^([^=]+)=(.+)$/.exec(line) ?? [];
      if (!name)
        throw new Problem({
          field,
          detail: `\`${line}\` must have a name, then =, then its value.`,
        });
      return [name.trim(), formula.trim()];
    });
  return Object.fromEntries(entries);
}
