// A form built from a model's inputs, its answer, and the curl command that asks the same.

import { modelPath, post } from "../lib/api.js";
import { curl, shellQuoted } from "../lib/curl.js";
import { div, el, fill, muted } from "../lib/dom.js";
import { number, percent, value, words } from "../lib/format.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import { bars, card, copyable, notice, shownValue } from "../lib/widgets.js";
import { taskOf } from "../tasks/index.js";

const MOST_BARS = 10;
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
  const explain = checkbox("Explain it");
  const answer = el(
    "div",
    { class: "stack", "aria-live": "polite" },
    muted("Fill in the form and press Predict."),
  );
  const command = div("stack");

  function request() {
    const options = [
      interval.box.checked && "intervals=0.9",
      explain.box.checked && "explain=true",
    ];
    const query = options.filter(Boolean).join("&");
    const row = Object.fromEntries(inputs.map(({ name, read }) => [name, read()]));
    return { address: `${modelPath(model)}/predict${query && "?"}${query}`, row };
  }
  function showCommand() {
    const { address, row } = request();
    fill(command, copyable(curl(address, `--json ${shellQuoted(JSON.stringify(row))}`)));
  }
  async function submit() {
    const { address, row } = request();
    try {
      fill(answer, shownAnswer(model, await post(address, row)));
    } catch (error) {
      fill(answer, muted("No answer."));
      throw error;
    } finally {
      answer.classList.remove("stale");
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
    model.target && div("", options),
  );
  fields.oninput = () => {
    showCommand();
    if (answer.querySelector(".answer, .figures")) answer.classList.add("stale");
  };
  showCommand();
  return div(
    "halves",
    card("Inputs", muted("An empty field is sent as a gap."), fields),
    div("stack beside", card("Prediction", answer), card("The same from a terminal", command)),
  );
}

/** @param {ModelInput} input */
function inputField({ name, type, typical, levels }) {
  const start = String(typical ?? "");
  const example = type === "datetime" ? "2030-12-31" : "";
  const typed = type === "text" ? el("textarea", { rows: 2 }) : textInput(start, example);
  const listed = levels && select([...levels, ["", "other, or none…"]], start);
  const element = field(name, name, listed ?? typed);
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

/** @param {ModelOutline} model @param {Prediction} reply @returns {Content} */
function shownAnswer(model, reply) {
  const { target } = model;
  const { predictions, intervals, probabilities, explanations, warnings, ...others } = reply;
  const [prediction, interval] = [predictions[0], intervals?.[0]];
  const [chances, explanation] = [probabilities?.[0], explanations?.[0]];
  // A label is shown as it stood in the data, even if it is a number.
  const shown = chances ? String(prediction) : value(prediction);
  const columns = Object.entries(others).filter(([, list]) => Array.isArray(list));
  return [
    taskOf(model).answer?.(model, reply) ?? shownValue(target, shown),
    interval && el("p", {}, `90% interval: ${number(interval[0])} to ${number(interval[1])}`),
    chances && bars(largest(chances), percent, 1),
    columns.map(([name, list]) =>
      muted(`${words(name)} ${value(Object(list)[0])}. ${HINTS[name] ?? ""}`),
    ),
    explanation && reasons(explanation, target),
    warnings?.map(({ message }) => notice("caution", message)),
  ];
}

/** @param {Record<string, number>} named */
const largest = (named) =>
  Object.entries(named)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, MOST_BARS);

/** @param {NonNullable<Prediction["explanations"]>[number]} explanation @param {string | null} [target] */
function reasons({ class: explained, base, contributions, words: texts }, target) {
  const entries = largest(contributions);
  const signed = (/** @type {number} */ amount) => `${amount > 0 ? "+" : ""}${number(amount, 3)}`;
  return [
    div(
      "",
      el("h3", {}, "Why"),
      muted(
        explained == null
          ? `What each input adds to a typical ${target} of ${number(base)}.`
          : `What each input adds to the log-odds that ${target} is ${explained}, which start at ${number(base, 3)}.`,
      ),
    ),
    bars(entries, signed, Math.abs(entries[0]?.[1])),
    Object.entries(texts ?? {}).map(([column, added]) => {
      const strongest = largest(added);
      return (
        strongest.length > 0 && [
          muted(`What each word of ${column} adds, against the same text without it.`),
          bars(strongest, signed, Math.abs(strongest[0][1])),
        ]
      );
    }),
  ];
}
