// The training form: a task, its few essentials and an algorithm. All else is folded away.

import { Problem, algorithms, get, path, post } from "../lib/api.js";
import { div, el, fill, go, muted, route } from "../lib/dom.js";
import { draft } from "../lib/draft.js";
import * as format from "../lib/format.js";
import { checkbox, datasetInput, field, form, select, severalOf, textInput } from "../lib/forms.js";
import { folded } from "../lib/widgets.js";
import { TASKS, taskOf } from "../tasks/index.js";
import { columnChoices } from "./columns.js";
import { EFFORT, INHERITED, JOB_SETTINGS, apply, paramsOf, textOf } from "./settings.js";

/**
 * @param {Dataset} dataset
 * @param {Partial<JobRequest>} preset What the form starts with.
 */
export function trainingForm(dataset, preset) {
  const kept = draft();
  const names = dataset.columns.map(({ name }) => name);
  const goal = kept(
    "goal",
    select(
      TASKS.map((task) => [task.names[0], task.label]),
      taskOf(preset).names[0],
    ),
  );
  const columns = columnChoices(dataset.columns, preset, kept);
  // A form that starts from a job shows its settings, so one that is emptied must stay empty.
  const isRetraining = INHERITED.some((name) => preset[name] != null);
  const inherits = checkbox(
    "Take the loss, monotone columns, positive class and threshold that are left empty from the name's default version",
    !isRetraining,
  );
  kept("inherits", inherits.box);
  const [goalField, essentialsPlace, effortPlace] = [
    field("goal", "Goal", goal),
    div("contents"),
    div("contents"),
  ];
  const [paramsPlace, advancedPlace] = [div("stack"), div("stack")];

  /** @param {Setting[]} settings */
  const fieldsOf = (settings, start = preset) =>
    settings.map((setting) => settingField(setting, textOf(start, setting), names, kept));

  /** Draws the fields of the chosen task, and gives the function that reads them. */
  function followTask() {
    const task = TASKS[goal.selectedIndex];
    const start =
      task === taskOf(preset) ? preset : { ...preset, task: undefined, target: undefined };
    const essentials = fieldsOf(task.essentials, start);
    const groups = Object.entries({ ...task.advanced, Job: JOB_SETTINGS }).map(
      ([title, settings]) => ({ title, fields: fieldsOf(settings, start) }),
    );
    const offered = [...algorithms.values()].filter(({ tasks }) =>
      tasks.some((name) => task.names.includes(name)),
    );
    const usual = offered.find(({ name }) => name === preset.algorithm)?.name;
    const algorithm = kept(
      `algorithm ${goal.value}`,
      select(
        offered.map(({ name, title }) => [name, title]),
        usual,
      ),
    );
    const algorithmField = field("algorithm", "Algorithm", algorithm, " ");
    /** @type {SettingField[]} */
    let ownFields = [];

    function followAlgorithm() {
      const name = algorithm.value;
      const params = fieldsOf(paramsOf(name), name === preset.algorithm ? preset : {});
      const effort = fieldsOf(name === "auto" && task === TASKS[0] ? [EFFORT] : []);
      ownFields = [...params, ...effort];
      fill(
        paramsPlace,
        params.length > 0 && group(format.algorithm(name), params, task.howToSearch),
      );
      fill(
        effortPlace,
        effort.map(({ element }) => element),
      );
      /** @type {Node} */ (algorithmField.lastChild).textContent =
        algorithms.get(name)?.summary ?? "";
    }
    const hideTaken = () => columns.hide(essentials.flatMap((one) => one.columns()));
    algorithm.onchange = followAlgorithm;
    essentialsPlace.onchange = hideTaken;
    followAlgorithm();
    hideTaken();
    fill(
      essentialsPlace,
      essentials.map(({ element }) => element),
      offered.length > 1 && algorithmField,
    );
    fill(
      advancedPlace,
      task.takesFeatures && columns.element,
      groups.map(({ title, fields }) => group(title, fields)),
    );
    inherits.element.hidden = task !== TASKS[0];

    return () => {
      /** @type {JobRequest} */
      const request = { dataset: dataset.id, ...task.stated };
      if (algorithm.value) request.algorithm = algorithm.value;
      for (const one of [...essentials, ...ownFields, ...groups.flatMap(({ fields }) => fields)])
        one.addTo(request);
      if (task.takesFeatures) columns.addTo(request);
      if (inherits.box.checked || inherits.element.hidden) return request;
      return { ...Object.fromEntries(INHERITED.map((name) => [name, null])), ...request };
    };
  }
  let request = followTask();
  goal.onchange = () => (request = followTask());

  async function submit() {
    const { id } = await post("v1/jobs", request());
    // Some settings can be checked only against the features, which a job makes in its first moment.
    const fault = await get(path`v1/jobs/${id}?wait=0.4`).then(wrongSetting, () => null);
    // A divergence is worth seeing, in the job's plots.
    if (fault && fault.body.code !== "diverged") throw fault;
    go(route("jobs", id));
  }
  const advanced = folded(
    "Advanced settings",
    muted("Whatever you leave alone is chosen for you."),
    paramsPlace,
    advancedPlace,
    inherits.element,
  );
  return form("Train", submit, div("fields", goalField, essentialsPlace, effortPlace), advanced);
}

/** The error of a job that failed because of one of the form's fields. @param {Job} job */
export function wrongSetting({ error, request }) {
  const column = error?.column;
  const ofColumn =
    column != null &&
    (Object.hasOwn(request.types ?? {}, column)
      ? `types.${column}`
      : request.exposure === column && "exposure");
  const field = error?.field ?? ofColumn;
  return error && field ? new Problem({ ...error, field }) : null;
}

/** @typedef {ReturnType<typeof settingField>} SettingField */

/** @param {string} title @param {SettingField[]} fields @param {string} [about] */
const group = (title, fields, about) =>
  div(
    "stack",
    el("h3", {}, title),
    about && muted(about),
    div(
      "fields",
      fields.map(({ element }) => element),
    ),
  );

/**
 * @param {Setting} setting
 * @param {string} text What it starts with.
 * @param {string[]} names The dataset's columns.
 * @param {Keep} kept
 */
function settingField(setting, text, names, kept) {
  const { label, hint, kind, unset = "default", meaning = "" } = setting;
  const options = kind === "column" ? names : setting.options;
  const control = kept(
    `${setting.path} ${meaning}`,
    options
      ? select([["", unset], ...options], text === unset && kind !== "column" ? "" : text)
      : kind === "formulas"
        ? el("textarea", { rows: 2, spellcheck: "false" }, text)
        : (kind === "dataset" ? datasetInput : textInput)(text),
  );
  return {
    element: field(
      setting.path,
      label,
      kind === "columns" ? severalOf(names, control, unset) : control,
      hint,
    ),
    /** @param {JobRequest} request */
    addTo: (request) => apply(request, setting, control.value),
    /** The columns that it names. @returns {string[]} */
    columns: () =>
      kind === "columns"
        ? JSON.parse(control.value || "[]")
        : kind === "column"
          ? [control.value]
          : [],
  };
}
