// Whole files through a model: predictions to download, or scores against the true answers.

import { formOf, may, modelPath, send, sendForFile } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { div, el, fill, muted, save } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { chosenFiles, field, form, progressBar } from "../lib/forms.js";
import { card, copyable, notes, notice } from "../lib/widgets.js";
import { scoresSideBySide } from "./tables.js";

/** @param {Model} model @returns {Content} */
export const scoreTab = (model) =>
  div("halves", predictions(model), model.target && may("train") && evaluation(model));

/**
 * @param {string} label Of the button.
 * @param {(files: File[], progress: HTMLProgressElement) => Promise<Content>} work
 */
function fileForm(label, work) {
  const [picker, progress] = [el("input", { type: "file", multiple: true }), progressBar()];
  const outcome = el("div", { class: "stack", "aria-live": "polite" });
  const submit = async () => fill(fill(outcome), await work(chosenFiles(picker), progress));
  return [form(label, submit, field("file", "File", picker), progress), outcome];
}

/** @param {ModelOutline} model */
function predictions(model) {
  const address = `${modelPath(model)}/predict`;
  const fields = fileForm("Predict and download", async (files, progress) => {
    const isSound = model.task === "decomposition" && /\.wav$/i.test(files[0].name);
    const name = `${files[0].name.replace(/\.\w+$/, "")}-predictions.${isSound ? "wav" : "csv"}`;
    const accept = isSound ? "audio/wav" : "text/csv";
    const { content, warnings } = await sendForFile(address, formOf(files), progress, accept);
    save(content, name);
    return [notice("good", `Saved as ${name}.`), notes(warnings)];
  });
  return card(
    "Predict every row",
    muted("You get the file back as CSV, with the predictions in new columns."),
    fields,
    copyable(curl(address, "-H 'Accept: text/csv'", "--data-binary @rows.csv -o predictions.csv")),
  );
}

/** @param {Model} model */
function evaluation(model) {
  const address = `${modelPath(model)}/evaluate`;
  const fields = fileForm("Evaluate", async (files, progress) => {
    /** @type {Evaluation} */
    const { metrics, baseline, drift, warnings } = await send(address, formOf(files), progress);
    const drifted = drift.filter(({ drifted }) => drifted).map(({ column }) => column);
    return [
      scoresSideBySide({
        [count(metrics.rows, "new row")]: metrics,
        Baseline: baseline,
        "At training": model.metrics.validation,
      }),
      drifted.length > 0
        ? notice("caution", `These columns have drifted from training: ${drifted.join(", ")}.`)
        : notice("good", "No column has drifted from training."),
      notes(warnings),
    ];
  });
  return card(
    "Check it on new rows",
    muted(`With a file that has the true ${model.target}, see if the model still holds.`),
    fields,
  );
}
