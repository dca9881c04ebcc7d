// The training form: a target and an algorithm, with everything else folded away.

import { Problem, algorithms, post } from "../lib/api.js";
import { div, el, fill, go, muted, route } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import { button, folded } from "../lib/widgets.js";
import {
  FEATURE_SETTINGS,
  INHERITED,
  JOB_SETTINGS,
  apply,
  isSupervised,
  paramsOf,
  targetSettings,
  textOf,
  validationSettings,
} from "./settings.js";

/**
 * @param {Dataset} dataset
 * @param {Partial<JobRequest>} preset What the form starts with.
 */
export function trainingForm(dataset, preset) {
  const names = dataset.columns.map(({ name }) => name);
  const target = select([["", "Choose a column…"], ...names], preset.target);
  const algorithm = algorithmSelect(preset.algorithm);
  const targetField = field("target", "Column to predict", target, " ");
  const algorithmField = field("algorithm", "Algorithm", algorithm, " ");
  const columns = columnChoices(dataset.columns, preset);
  const features = group("Features", FEATURE_SETTINGS, preset);
  const job = group("Job", JOB_SETTINGS, preset);
  const forTarget = [
    group("Target", targetSettings(names), preset),
    group("Validation", validationSettings(names), preset),
  ];
  // A form that starts from a job shows its settings, so one that is emptied must stay empty.
  const isRetraining = INHERITED.some((name) => preset[name] != null);
  const inherits = checkbox(
    "Take the loss, monotone columns, positive class and threshold that are left empty from the name's default version",
    !isRetraining,
  );
  let params = group("", [], preset);
  const paramsPlace = div("stack");

  const hasTarget = () => isSupervised(algorithm.value);
  function followAlgorithm() {
    const hint = "Several values, such as 0.01, 0.1, 1, are each tried and the best is kept.";
    const start = algorithm.value === preset.algorithm ? preset : {};
    params = group(format.algorithm(algorithm.value), paramsOf(algorithm.value), start, hint);
    fill(paramsPlace, algorithm.value !== "auto" && params.element);
    algorithmField.lastChild?.replaceWith(
      hintOf(algorithm, algorithms.get(algorithm.value)?.summary ?? ""),
    );
    target.disabled = !hasTarget();
    for (const { element } of forTarget) element.hidden = !hasTarget();
    followTarget();
  }
  function followTarget() {
    const hint = hasTarget()
      ? "The other columns are used to predict it."
      : "This algorithm needs none.";
    targetField.lastChild?.replaceWith(hintOf(target, hint));
    columns.hide(hasTarget() ? target.value : null);
  }
  algorithm.onchange = followAlgorithm;
  target.onchange = followTarget;
  followAlgorithm();

  async function submit() {
    /** @type {JobRequest} */
    const request = { dataset: dataset.id, algorithm: algorithm.value };
    if (hasTarget()) request.target = target.value;
    if (request.target === "") {
      throw new Problem({ field: "target", detail: "Choose the column to predict." });
    }
    for (const some of [params, features, job, ...(hasTarget() ? forTarget : [])])
      some.addTo(request);
    columns.addTo(request);
    if (!inherits.box.checked) for (const name of INHERITED) request[name] ??= null;
    go(route("jobs", (await post("v1/jobs", request)).id));
  }

  const advanced = folded(
    "Advanced settings",
    muted("Whatever you leave alone is chosen for you."),
    paramsPlace,
    columns.element,
    [features, ...forTarget, job].map(({ element }) => element),
    inherits.element,
  );
  return form("Train", submit, div("fields roomy", targetField, algorithmField), advanced);
}

/** @param {HTMLElement} control @param {string} text */
const hintOf = (control, text) => el("small", { id: `${control.id}-hint`, class: "muted" }, text);

/** @param {string} [chosen] */
function algorithmSelect(chosen) {
  /** @param {string} label @param {boolean} wanted */
  const options = (label, wanted) => {
    const names = [...algorithms.keys()].filter((name) => isSupervised(name) === wanted);
    const option = (/** @type {string} */ value) =>
      el("option", { value, selected: value === chosen }, format.algorithm(value));
    return el("optgroup", { label }, names.map(option));
  };
  return el(
    "select",
    {},
    options("Predict a column", true),
    options("Find structure, with no target", false),
  );
}

/**
 * @param {string} title
 * @param {Setting[]} settings
 * @param {Partial<JobRequest>} preset
 * @param {string} [about]
 */
function group(title, settings, preset, about) {
  const controls = settings.map((setting) => {
    const text = textOf(preset, setting);
    if (setting.options) return select([["", "default"], ...setting.options], text);
    return setting.kind === "formulas"
      ? el("textarea", { rows: 2, spellcheck: "false" }, text)
      : textInput(text);
  });
  const fields = settings.map(({ path, label, hint }, index) =>
    field(path, label, controls[index], hint),
  );
  return {
    element: div("stack", el("h3", {}, title), about && muted(about), div("fields", fields)),
    /** @param {JobRequest} request */
    addTo: (request) =>
      settings.forEach((setting, index) => apply(request, setting, controls[index].value)),
  };
}

/**
 * Which columns the model learns from, and as what type.
 * @param {Column[]} columns
 * @param {Partial<JobRequest>} preset
 */
function columnChoices(columns, { features, exclude = [], types = {} }) {
  const stated = new Map(Object.entries(types));
  const choices = columns.map((column) => {
    const wanted =
      (features?.includes(column.name) ?? !column.unused) && !exclude.includes(column.name);
    const { box, element: label } = checkbox(column.name, wanted);
    const type = select(
      ["number", "category", "text", "datetime"],
      stated.get(column.name) ?? column.type,
    );
    type.ariaLabel = `Type of ${column.name}`;
    return { column, box, type, element: div("choice", label, type) };
  });
  /** @param {boolean} checked */
  const setAll = (checked) => () => choices.forEach(({ box }) => (box.checked = checked));
  const shortcuts = div(
    "row",
    button("All", setAll(true), "small"),
    button("None", setAll(false), "small"),
  );
  return {
    element: div(
      "stack",
      el("h3", {}, "Columns to learn from"),
      div(
        "choices",
        choices.map(({ element }) => element),
      ),
      shortcuts,
    ),
    /** @param {string | null} target */
    hide: (target) =>
      choices.forEach(({ column, element }) => (element.hidden = column.name === target)),
    /** @param {JobRequest} request */
    addTo(request) {
      const offered = choices.filter(({ element }) => !element.hidden);
      const used = offered.filter(({ box }) => box.checked);
      const dropped = offered.filter(({ box, column }) => !box.checked && !column.unused);
      // Naming every feature would also name a column of weights or groups, so it is the last resort.
      if (used.some(({ column }) => column.unused))
        request.features = used.map(({ column }) => column.name);
      else if (dropped.length > 0) request.exclude = dropped.map(({ column }) => column.name);
      const changed = choices.filter(({ column, type }) => type.value !== column.type);
      const entries = changed.map(({ column, type }) => [column.name, type.value]);
      if (entries.length > 0) request.types = Object.fromEntries(entries);
    },
  };
}
