// A form built from a model's inputs, its answer, and the curl command that asks the same.

import { post, servingPath } from "../lib/api.js";
import { curl, shellQuoted } from "../lib/curl.js";
import { div, el, fill, muted } from "../lib/dom.js";
import { number, percent, value, words } from "../lib/format.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import { bars, card, copyable, notice, shownValue } from "../lib/widgets.js";
import { taskOf } from "../tasks/index.js";
import { largest, reasons } from "./reasons.js";

/** @type {Record<ColumnType, string>} */
const WHAT_TO_TYPE = {
  number: "A number",
  category: "A category, spelt as in the training table",
  text: "Any text",
  datetime: "A date, such as 2030-12-31",
};
/** @type {Record<string, string>} */
const HINTS = { log_density: "The lower, the odder the row." };

/** @param {ModelOutline & Partial<Model>} model @returns {Content} */
export function predictTab(model) {
  const inputs = model.inputs.map(inputField);
  // Intervals come from held-out errors, so a model that was not validated may have none.
  const interval = checkbox(
    "With a 90% interval",
    model.task === "regression" && !!model.validation,
  );
  const { explains } = taskOf(model);
  const explain = checkbox("Explain it", explains);
  const answer = el(
    "div",
    { class: "stack", "aria-live": "polite" },
    muted("Fill in the form and press Predict."),
  );
  const outdated = el(
    "p",
    { class: "muted", role: "status", hidden: true },
    "The inputs have changed. Press Predict again.",
  );
  const command = div("stack");

  function request() {
    const options = [
      interval.box.checked && "intervals=0.9",
      explain.box.checked && "explain=true",
    ];
    const query = options.filter(Boolean).join("&");
    const row = Object.fromEntries(inputs.map(({ name, read }) => [name, read()]));
    return { address: `${servingPath(model)}/predict${query && "?"}${query}`, row };
  }
  function showCommand() {
    const { address, row } = request();
    fill(command, copyable(curl(address, `--json ${shellQuoted(JSON.stringify(row))}`)));
  }
  /** The request that the answer on the page is for. @type {string | undefined} */
  let answered;
  function dimIfStale() {
    const isStale = answered != null && answered !== JSON.stringify(request());
    answer.classList.toggle("stale", isStale);
    outdated.hidden = !isStale;
  }
  async function submit() {
    const sent = request();
    // Rows that are tried out here say nothing of those that apps send.
    const unmonitored = `${sent.address}${sent.address.includes("?") ? "&" : "?"}monitor=false`;
    try {
      fill(answer, shownAnswer(model, await post(unmonitored, sent.row), sent.row));
      answered = JSON.stringify(sent);
    } catch (error) {
      fill(answer, muted("No answer."));
      answered = undefined;
      throw error;
    } finally {
      dimIfStale();
    }
    answer.scrollIntoView({ block: "nearest" });
  }

  const options = [model.task === "regression" && interval.element, explain.element];
  const fields = form(
    "Predict",
    submit,
    div(
      "fields snug",
      inputs.map(({ element }) => element),
    ),
    (explains ?? model.target) && div("", options),
  );
  fields.oninput = () => {
    showCommand();
    dimIfStale();
  };
  showCommand();
  return div(
    "halves",
    card("Inputs", muted("Leave a field empty if you do not know its value."), fields),
    div(
      "stack beside",
      card("Prediction", outdated, answer),
      card("The same from a terminal", command),
    ),
  );
}

/** @param {ModelInput} input */
function inputField({ name, type, typical, levels }) {
  const start = String(typical ?? "");
  const typed = type === "text" ? el("textarea", { rows: 2 }) : textInput(start);
  const listed = levels && select([...levels, ["", "other, or none…"]], start);
  const element = field(name, name, listed ?? typed, start ? undefined : WHAT_TO_TYPE[type]);
  // The list leaves out rare levels, so there is room to type another.
  if (listed) {
    Object.assign(typed, { value: "", hidden: true, ariaLabel: `Another value of ${name}` });
    listed.oninput = () => (typed.hidden = listed.value !== "");
    listed.after(typed);
  }
  function read() {
    const text = listed?.value || typed.value.trim();
    // Other spellings, such as "1,650", go as text, for the server to read as it does in files.
    const isPlainNumber =
      type === "number" && String(Number(text)) === text && Number.isFinite(Number(text));
    return isPlainNumber ? Number(text) : text || null;
  }
  return { name, element, read };
}

/** @param {ModelOutline} model @param {Prediction} reply @param {Record<string, unknown>} row @returns {Content} */
function shownAnswer(model, reply, row) {
  const { target } = model;
  const { predictions, intervals, probabilities, explanations, warnings, ...others } = reply;
  const [prediction, interval] = [predictions[0], intervals?.[0]];
  const [chances, explanation] = [probabilities?.[0], explanations?.[0]];
  // A label is shown as it stood in the data, even if it is a number.
  const shown = chances ? String(prediction) : value(prediction);
  const columns = Object.entries(others).filter(([, list]) => Array.isArray(list));
  const { explains } = taskOf(model);
  return [
    reply.version !== model.version &&
      notice(
        "info",
        `Version ${reply.version} answered, since \`${model.selector}\` has moved to it.`,
      ),
    taskOf(model).answer?.(model, reply) ?? shownValue(target, shown),
    interval && el("p", {}, `90% interval: ${number(interval[0])} to ${number(interval[1])}`),
    chances &&
      bars(
        largest(chances, (rest) => `${rest} other classes`),
        percent,
        1,
      ),
    !explains &&
      columns.map(([name, list]) =>
        muted(`${words(name)} ${value(Object(list)[0])}. ${HINTS[name] ?? ""}`),
      ),
    !explains && explanation && reasons(explanation, { target, predicted: prediction, row }),
    warnings?.map(({ message }) => notice("caution", message)),
  ];
}
