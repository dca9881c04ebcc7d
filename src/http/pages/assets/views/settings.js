// What the training form can set, and how its text becomes a request.

import { Problem } from "../lib/api.js";
import { words } from "../lib/format.js";
import { YES_OR_NO } from "../lib/forms.js";

/** @type {Record<string, Partial<Setting>>} */
const PARAMS = {
  solver: {
    options: [
      ["normal_equation", "normal equation"],
      ["gradient_descent", "gradient descent"],
      ["newton", "Newton"],
      ["lbfgs", "L-BFGS"],
    ],
  },
  learning_rate: { hint: "The size of a step, α" },
  lambda: { label: "Penalty λ", hint: "More makes a simpler model" },
  l1_ratio: { label: "L1 share", hint: "0 is ridge, 1 is lasso" },
  intercept: { options: YES_OR_NO },
  batch_size: { hint: "Rows for each step" },
  max_iterations: { label: "Most iterations" },
  tolerance: { hint: "0 runs every iteration" },
  initial: { label: "Starting θ", kind: "list", hint: "The intercept first" },
  multiclass: { label: "Many classes", options: ["softmax", ["one_vs_all", "one against all"]] },
  hidden: { label: "Hidden layers", kind: "list", hint: "Units in each, such as 64, 32" },
  activation: { options: ["relu", "silu", "tanh", "sigmoid"] },
  early_stopping: { options: YES_OR_NO },
  max_leaves: { label: "Most leaves" },
  max_depth: { label: "Greatest depth" },
  min_rows_per_leaf: { label: "Fewest rows in a leaf" },
  kernel: { options: ["linear", "gaussian"] },
  c: { hint: "More fits the training rows closer" },
  sigma: { label: "Kernel width σ" },
  k: { label: "Clusters", hint: "Chosen for you if empty" },
  covariance: { options: ["full", "diagonal"] },
};

const DESCENT =
  "solver learning_rate max_iterations lambda l1_ratio batch_size tolerance initial intercept";
const TREES = "trees max_leaves max_depth min_rows_per_leaf";

/** @type {Record<string, {about: string, params: string, supervised: boolean}>} */
export const ALGORITHMS = {
  auto: { supervised: true, params: "", about: "Tries several and keeps the best." },
  linear: { supervised: true, params: DESCENT, about: "For a number. Gives coefficients." },
  logistic: {
    supervised: true,
    params: `${DESCENT} multiclass`,
    about: "For classes. Gives coefficients.",
  },
  boosting: {
    supervised: true,
    params: `${TREES} learning_rate early_stopping`,
    about: "Often the most accurate on tables.",
  },
  forest: { supervised: true, params: TREES, about: "Sturdy, with little to tune." },
  neural_network: {
    supervised: true,
    params: "hidden activation lambda learning_rate batch_size epochs early_stopping",
    about: "For smooth, curved relations.",
  },
  svm: { supervised: true, params: "kernel c sigma", about: "For classes, on smaller tables." },
  kmeans: {
    supervised: false,
    params: "k restarts max_iterations tolerance",
    about: "Groups similar rows.",
  },
  gaussian_mixture: {
    supervised: false,
    params: "k covariance restarts max_iterations tolerance",
    about: "Groups rows, and spots odd ones.",
  },
  pca: { supervised: false, params: "components", about: "Sums up many columns in a few." },
  ica: { supervised: false, params: "components", about: "Separates mixed signals." },
};

/** A parameter's name as the form has it. @param {string} name */
export const labelOf = (name) => (name !== "initial" && PARAMS[name]?.label) || words(name);

/** Everything that was set for one fit, by its name in the API. @param {Settings} settings */
export function settingsOf({ params, degree, scaling, target_transform }) {
  const all = Object.entries({ ...params, degree, scaling, target_transform });
  return Object.fromEntries(all.filter(([, setting]) => setting != null));
}

/**
 * The usual parameters, and any others that `preset` has, so that training again drops none.
 * @param {string} algorithm
 * @param {Partial<JobRequest>} preset
 * @returns {Setting[]}
 */
export function paramsOf(algorithm, { params, search }) {
  const usual = ALGORITHMS[algorithm].params.split(" ").filter(Boolean);
  const stated = Object.keys({ ...params, ...search }).filter((name) => !searchKey(name));
  return [...new Set([...usual, ...stated])].map((name) => {
    // Those of clusters are a list of centres, and not a θ.
    const isCentres = name === "initial" && !ALGORITHMS[algorithm].supervised;
    return {
      path: `params.${name}`,
      label: words(name),
      ...(isCentres ? { kind: "json" } : PARAMS[name]),
    };
  });
}

/** @type {Setting[]} */
export const FEATURE_SETTINGS = [
  { path: "degree", label: "Degree", hint: "2 adds squares and products" },
  { path: "scaling", label: "Scaling", options: ["standard", "range", "none"] },
  {
    path: "derive",
    label: "New features",
    kind: "formulas",
    hint: "One on a line, such as area = width * depth",
  },
];

/** @param {string[]} columns @returns {Setting[]} */
export const targetSettings = (columns) => [
  { path: "task", label: "Task", options: ["regression", "classification"] },
  { path: "target_transform", label: "Transform the target", options: ["none", "log"] },
  { path: "positive", label: "Positive class", kind: "text" },
  { path: "threshold", label: "Threshold", hint: "The probability that counts as positive" },
  {
    path: "class_weights",
    label: "Class weights",
    kind: "json",
    options: [['"balanced"', "balanced"]],
  },
  { path: "weights", label: "Row weights", kind: "text", options: columns },
];

/** @param {string[]} columns @returns {Setting[]} */
export const validationSettings = (columns) => [
  {
    path: "validation.method",
    label: "Method",
    options: [["kfold", "cross-validation"], "holdout", "none"],
  },
  { path: "validation.folds", label: "Folds" },
  { path: "validation.fraction", label: "Share held out" },
  {
    path: "validation.dataset",
    label: "Validation dataset",
    kind: "text",
    hint: "The name of a second dataset",
  },
  { path: "validation.group_by", label: "Keep together by", kind: "text", options: columns },
  { path: "validation.order_by", label: "Forward in time by", kind: "text", options: columns },
  {
    path: "learning_curve",
    label: "Learning curve",
    options: YES_OR_NO,
    hint: "Shows if more rows would help",
  },
];

/** @type {Setting[]} */
export const JOB_SETTINGS = [
  { path: "model", label: "Model name", kind: "text", hint: "A name in use gets a new version" },
  { path: "time_limit_s", label: "Time limit in seconds" },
  { path: "seed", label: "Seed" },
];

/** Only these can be searched. @param {string} path */
const searchKey = (path) => /^(?:params\.(.+)|(degree|scaling))$/.exec(path)?.slice(1).join("");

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
  if (kind === "json") return JSON.stringify(given);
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
export function apply(request, { path, kind }, text) {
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
      if (!name) throw new Problem({ field, detail: `\`${line}\` must read name = formula.` });
      return [name.trim(), formula.trim()];
    });
  return Object.fromEntries(entries);
}
