// Whole files through a model: predictions to download, or scores against the true answers.

import { formOf, may, modelPath, send, sendForFile, servingPath } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { div, el, fill, muted, save } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import {
  chosenFiles,
  datasetInput,
  field,
  form,
  progressBar,
  select,
  textInput,
} from "../lib/forms.js";
import { card, copyable, notes, notice } from "../lib/widgets.js";
import { fieldsNamedIn, optionsForm, queryOf, wantedFields } from "./read-options.js";
import { scoresSideBySide } from "./tables.js";

/** By the ending of a file's name. @type {Record<string, string>} */
const MEDIA_TYPES = {
  csv: "text/csv",
  parquet: "application/vnd.apache.parquet",
  arrow: "application/vnd.apache.arrow.file",
  wav: "audio/wav",
};

/** @type {Record<string, "good" | "bad">} */
const TONES = { holds: "good", worse: "bad", no_better_than_baseline: "bad" };

/** @param {Model} model @returns {Content} */
export const scoreTab = (model) =>
  div("halves", predictions(model), may("train") && evaluation(model));

/**
 * A form that sends a file, or names a stored dataset.
 * @param {string} label Of the button.
 * @param {Content[]} fields Those of its controls that have a `name` go into the query.
 * @param {(rows: {name: string, query: string, body: Blob | FormData}, progress: HTMLProgressElement) => Promise<{shown: Content, warnings?: Warning[]}>} work
 */
function rowsForm(label, fields, work) {
  const [picker, progress] = [el("input", { type: "file", multiple: true }), progressBar()];
  const dataset = Object.assign(datasetInput(), { name: "dataset" });
  // The rows come from whichever was set last.
  dataset.oninput = () => (picker.value = "");
  picker.onchange = () => (dataset.value = "");
  const outcome = el("div", { class: "stack", "aria-live": "polite" });
  /** @param {ReadOption[]} options @param {HTMLProgressElement} bar */
  async function run(options, bar) {
    const stored = dataset.value.trim();
    const files = stored ? [] : chosenFiles(picker);
    const typed = [...new FormData(element)].map(([name, text]) => [name, `${text}`.trim()]);
    const query = `?${new URLSearchParams([...typed.filter(([, text]) => text), ...Object.entries(queryOf(options))])}`;
    const rows = {
      name: stored || files[0].name,
      query,
      body: stored ? new Blob() : formOf(files),
    };
    outcome.classList.remove("stale");
    const { shown, warnings = [] } = await work(rows, bar);
    const doubts = warnings.flatMap(({ message, column }) =>
      fieldsNamedIn({ detail: message, column }),
    );
    /** @type {typeof run} */
    const again = (more, bar) => run([...options, ...more], bar);
    fill(
      outcome,
      shown,
      notes(warnings),
      !stored && doubts.length > 0 && optionsForm("Try again", doubts, again),
    );
  }
  async function submit() {
    fill(outcome);
    await run([], progress).catch((error) => {
      if (dataset.value.trim() || wantedFields(error).length === 0) throw error;
      fill(outcome, optionsForm("Try again", [], run, error));
    });
  }
  const element = form(
    label,
    submit,
    field("file", "File", picker),
    div("fields snug", may("train") && field("dataset", "Or a stored dataset", dataset), fields),
    progress,
  );
  // An outcome that is on its way is dimmed too.
  element.oninput = () => outcome.classList.add("stale");
  return [element, outcome];
}

/** @param {string} name */
const parameter = (name, placeholder = "") => Object.assign(textInput("", placeholder), { name });

/** @param {ModelOutline} model */
function predictions(model) {
  const address = `${servingPath(model)}/predict`;
  const format = select([
    ["csv", "CSV"],
    ["parquet", "Parquet"],
    ["arrow", "Arrow"],
  ]);
  const options = [
    field("format", "Save as", format),
    (model.classes?.length ?? 0) > 2 && field("top", "Likeliest classes", parameter("top", "all")),
  ];
  const fields = rowsForm("Predict and download", options, async (rows, progress) => {
    const isSound = model.task === "decomposition" && /\.wav$/i.test(rows.name);
    const ending = isSound && format.value === "csv" ? "wav" : format.value;
    const name = `${rows.name.replace(/\.\w+$/, "")}-predictions.${ending}`;
    const reply = await sendForFile(address + rows.query, rows.body, progress, MEDIA_TYPES[ending]);
    save(reply.content, name);
    return { shown: notice("good", `Saved as ${name}.`), warnings: reply.warnings };
  });
  return card(
    "Predict every row",
    muted("You get the rows back, with the predictions in new columns."),
    fields,
    copyable(curl(address, "-H 'Accept: text/csv'", "--data-binary @rows.csv -o predictions.csv")),
  );
}

/** @param {Model} model */
function evaluation(model) {
  const address = `${modelPath(model)}/evaluate`;
  const threshold =
    model.threshold != null &&
    field("threshold", "Threshold", parameter("threshold", number(model.threshold, 3)));
  const fields = rowsForm("Evaluate", [threshold], async ({ query, body }, progress) => {
    /** @type {Evaluation} */
    const { verdict, metrics, baseline, drift, warnings } = await send(
      address + query,
      body,
      progress,
    );
    const drifted = drift.filter(({ drifted }) => drifted).map(({ column }) => column);
    const shown = [
      verdict && notice(TONES[verdict.code] ?? "caution", verdict.message),
      metrics &&
        scoresSideBySide({
          [count(metrics.rows, "new row")]: metrics,
          Baseline: baseline,
          "At training": model.metrics.validation,
        }),
      // Steady inputs are no good news about the model, so they are not shown as such.
      drifted.length > 0
        ? notice("caution", `These columns have drifted from training: ${drifted.join(", ")}.`)
        : drift.length > 0 && el("p", {}, "No column has drifted from training."),
    ];
    return { shown, warnings };
  });
  const holds = model.target
    ? ` With the true ${model.target}, also see if the model still holds.`
    : "";
  return card("Check it on new rows", muted(`See which columns have drifted.${holds}`), fields);
}
