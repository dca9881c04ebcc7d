// Keeping a model's predictions by id, sending their outcomes, and what can be done with both.

import { Problem, formOf, get, may, path, post, put, remove, send } from "../lib/api.js";
import { div, el, fill, go, muted, route } from "../lib/dom.js";
import { count, moment, tally, value } from "../lib/format.js";
import { checkbox, chosenFiles, field, form, progressBar, textInput } from "../lib/forms.js";
import { ask, button, card, dangerButton, notes, notice, table } from "../lib/widgets.js";

const live = () => el("div", { class: "stack", "aria-live": "polite" });

/** @param {Model} model @param {Monitoring} report @param {() => Promise<unknown>} refresh */
export function keepingCards(model, report, refresh) {
  const address = path`v1/models/${model.name}`;
  return div(
    "halves",
    report.id && model.target && outcomes(model, report, address, refresh),
    settings(report, address),
    report.id && lookUp(report, address, refresh),
  );
}

/** @param {Monitoring} report @param {string} address */
function settings(report, address) {
  const state = report.id
    ? `Predictions are kept by ${report.id} for ${count(report.keep_days ?? 0, "day")}, ${report.rows ? "with" : "without"} their inputs.`
    : "Predictions are only counted. Kept under an id, they can be scored once their outcomes are known.";
  if (!may("admin")) return card("What is kept", muted(state, " An admin key can change that."));
  const [id, days] = [textInput(report.id ?? ""), textInput(String(report.keep_days ?? 90))];
  const rows = checkbox("Keep their inputs too, to train on later", report.rows);
  /** @param {unknown} wanted @param {string} done */
  const store = (wanted, done) =>
    put(`${address}/monitoring`, wanted).then(() => go(undefined, done));
  async function submit() {
    if (!id.value.trim())
      throw new Problem({ field: "id", detail: "Name the column that tells the rows apart." });
    if (!/^\d+$/.test(days.value.trim()))
      throw new Problem({ field: "keep_days", detail: "Give a whole number of days." });
    const wanted = { id: id.value.trim(), keep_days: Number(days.value), rows: rows.box.checked };
    const isLess = (report.rows && !wanted.rows) || wanted.keep_days < (report.keep_days ?? 0);
    const consequence = muted("What these settings no longer keep is deleted now.");
    /** @type {[string, string][]} */
    const answers = [
      ["Cancel", ""],
      ["Keep less", "danger"],
    ];
    if (isLess && (await ask("Keep less?", consequence, answers)) !== 1) return;
    await store(wanted, "The settings were saved. They hold for the predictions made from now on.");
  }
  const warning = {
    question: "Stop keeping predictions?",
    consequence: "All that are kept are deleted, with their inputs and outcomes. The counts stay.",
  };
  const stop = () => store({ id: null }, "Predictions are no longer kept.");
  const fields = div(
    "fields",
    field("id", "Id column", id, "As requests spell it"),
    field("keep_days", "Days to keep", days),
  );
  return card(
    "What is kept",
    muted(state),
    form("Keep predictions", submit, fields, rows.element),
    report.id && div("row", dangerButton("Stop keeping", warning, stop, "small")),
  );
}

/** @param {Model} model @param {Monitoring} report @param {string} address @param {() => Promise<unknown>} refresh */
function outcomes(model, report, address, refresh) {
  const [file, progress, result] = [el("input", { type: "file" }), progressBar(), live()];
  async function submit() {
    const { matched, unmatched, warnings } = await send(
      `${address}/outcomes`,
      formOf(chosenFiles(file)),
      progress,
    );
    const message = `${count(matched, "row")} matched a kept prediction, and ${tally(unmatched)} did not.`;
    await refresh();
    fill(result, notice(unmatched > 0 ? "caution" : "good", message), notes(warnings));
  }
  async function makeDataset() {
    const made = await post("v1/datasets/import", { model: model.name });
    go(route("datasets", made.id));
  }
  return card(
    "Outcomes",
    muted(`Send any table with ${report.id} and the true ${model.target}.`),
    form("Send outcomes", submit, field("file", "File of outcomes", file), progress),
    result,
    report.rows && div("row", button("Make a dataset of rows with outcomes", makeDataset, "small")),
  );
}

/** @param {Monitoring} report @param {string} address @param {() => Promise<unknown>} refresh */
function lookUp(report, address, refresh) {
  const [id, result] = [textInput(), live()];
  async function submit() {
    const wanted = id.value.trim();
    if (!wanted) throw new Problem({ field: "id", detail: "Type an id." });
    const found = address + path`/predictions?id=${wanted}`;
    /** @type {{items: KeptPrediction[]}} */
    const { items } = await get(found);
    if (items.length === 0) return fill(result, muted("Nothing is kept under this id."));
    const warning = {
      question: `Delete what is kept for ${wanted}?`,
      consequence:
        "Its predictions go, with their inputs and outcomes. Datasets made from them stay.",
    };
    async function erase() {
      await remove(found);
      await refresh();
      fill(result, notice("good", "Nothing is kept under this id any more."));
    }
    const kept = table(
      [
        { title: "When", cell: (one) => moment(one.predicted_at) },
        { title: "Version", kind: "number minor", cell: (one) => String(one.version) },
        { title: "Predicted", cell: (one) => value(one.prediction) },
        { title: "Outcome", cell: (one) => one.outcome ?? "–" },
        { title: "Inputs", kind: "prose minor", cell: (one) => value(one.inputs) },
      ],
      items,
    );
    fill(result, kept, may("admin") && div("row", dangerButton("Delete", warning, erase, "small")));
  }
  return card(
    "Look up an id",
    form("Look up", submit, field("id", `Value of ${report.id}`, id)),
    result,
  );
}
