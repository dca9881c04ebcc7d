// What to know before trusting a model: its diagnosis and its warnings.

import { get, path } from "../lib/api.js";
import { go, trainingRoute } from "../lib/dom.js";
import { button, notes, notice } from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";

/** The warnings that weigh as much as a finding. The others tell of routine decisions. */
const GRAVE = ["time_limit", "not_validated", "not_converged", "total_off"];

/** @param {Model} model */
function sorted({ diagnosis, warnings }) {
  // A finding may repeat a warning, with more advice.
  const unsaid = warnings.filter(({ code }) => !diagnosis.some((finding) => finding.code === code));
  const doubts = [
    ...diagnosis.filter(({ code }) => code !== "sound"),
    ...unsaid.filter(({ code }) => GRAVE.includes(code)),
  ];
  return { doubts, routine: unsaid.filter(({ code }) => !GRAVE.includes(code)) };
}

/** @param {Model} model */
export const isDoubtful = (model) => sorted(model).doubts.length > 0;

/** @param {Model} model */
export function findings(model) {
  const { doubts, routine } = sorted(model);
  keepNames([
    model.target,
    ...model.inputs.map(({ name }) => name),
    ...doubts.map(({ column }) => column),
  ]);
  const sound = doubts.length === 0 && model.diagnosis.find(({ code }) => code === "sound");
  return [
    sound && notice("good", sound.message),
    doubts.map((doubt) => advice(model, doubt)),
    notes(routine),
  ];
}

/** Opens the form with this model's request. @param {Model} model @param {string[]} [without] */
export async function trainAgain(model, without = []) {
  /** @type {Job} */
  const { request } = await get(path`v1/jobs/${model.job ?? ""}`);
  go(
    trainingRoute({
      ...request,
      model: model.name,
      exclude: [...(request.exclude ?? []), ...without],
    }),
  );
}

/** @param {Model} model @param {Model["diagnosis"][number]} finding */
function advice(model, { message, exclude }) {
  const label = `Train without ${exclude?.join(", ")}`;
  const fix = exclude && model.job && button(label, () => trainAgain(model, exclude), "small");
  return notice("caution", message, fix);
}
