// A form built from a model's inputs, its answer, and the curl command that asks the same.

import { caller, modelPath, post } from "../lib/api.js";
import { div, el, fill, muted } from "../lib/dom.js";
import { number, percent, value } from "../lib/format.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import { bars, card, copyable, facts, notice } from "../lib/widgets.js";

const MOST_BARS = 10;
const MOST_OPTIONS = 30;

/** @param {string} text */
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} address @param {string[]} options */
export function curl(address, ...options) {
  const key = caller.open ? [] : ['-H "Authorization: Bearer $FITD_KEY"'];
  const url = shellQuoted(new URL(address, location.href).href);
  return [`curl ${url}`, ...key, ...options].join(" \\\n  ");
}

/** @param {ModelOutline} model @returns {Content} */
export function predictTab(model) {
  const inputs = model.inputs.map(inputField);
  const interval = checkbox("With a 90% interval", model.task === "regression");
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
    }
    answer.scrollIntoView({ block: "nearest" });
  }

  const options = [
    model.task === "regression" && interval.element,
    model.target && explain.element,
  ];
  const fields = form(
    "Predict",
    submit,
    div(
      "fields",
      inputs.map(({ element }) => element),
    ),
    div("", options),
  );
  fields.oninput = showCommand;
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
  const typed = type === "text" ? el("textarea", { rows: 3 }) : textInput(start, example);
  // A list of levels leaves out the rare ones, so a long one comes with room to type another.
  const control = levels && levels.length < MOST_OPTIONS ? select([...levels, ""], start) : typed;
  const element = field(name, name, control);
  if (levels && control === typed) {
    control.setAttribute("list", `${control.id}-levels`);
    const options = levels.map((value) => el("option", { value }));
    element.append(el("datalist", { id: `${control.id}-levels` }, options));
  }
  function read() {
    const text = control.value.trim();
    // Other spellings, such as "1,650", go as text, for the server to read as it does in files.
    const isPlainNumber =
      type === "number" && String(Number(text)) === text && Number.isFinite(Number(text));
    return isPlainNumber ? Number(text) : text || null;
  }
  return { name, element, read };
}

/** @param {ModelOutline} model @param {Prediction} reply @returns {Content} */
function shownAnswer({ task, target }, reply) {
  const [prediction] = reply.predictions;
  const [interval, chances, explanation] = [
    reply.intervals?.[0],
    reply.probabilities?.[0],
    reply.explanations?.[0],
  ];
  const shown = task === "regression" ? value(prediction) : String(prediction);
  return [
    Array.isArray(prediction)
      ? facts(
          prediction.map((score, index) => [`Component ${index + 1}`, number(score)]),
          "figures",
        )
      : div("", muted(target ?? "Cluster"), el("p", { class: "answer" }, shown)),
    interval && el("p", {}, `90% interval: ${number(interval[0])} to ${number(interval[1])}`),
    chances && bars(largest(chances), percent, 1),
    reply.log_density &&
      muted(`Log density ${number(reply.log_density[0])}. The lower, the odder the row.`),
    explanation && reasons(explanation),
    reply.warnings?.map(({ message }) => notice("caution", message)),
  ];
}

/** @param {Record<string, number>} named */
const largest = (named) =>
  Object.entries(named)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, MOST_BARS);

/** @param {NonNullable<Prediction["explanations"]>[number]} explanation */
function reasons({ base, contributions }) {
  const entries = largest(contributions);
  const signed = (/** @type {number} */ amount) => `${amount > 0 ? "+" : ""}${number(amount, 3)}`;
  return [
    el("h3", {}, `What moved it most from the base of ${number(base)}`),
    bars(entries, signed, Math.abs(entries[0]?.[1])),
  ];
}
