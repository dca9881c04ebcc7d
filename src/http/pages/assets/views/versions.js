// A model's versions side by side, and the aliases that point at them.

import { Problem, getAll, may, modelPath, path, put, remove } from "../lib/api.js";
import { div, el, fill, go, muted, replacePage, route, strong } from "../lib/dom.js";
import { algorithm, metricsOf, moment, tally, value } from "../lib/format.js";
import { field, form, select, textInput } from "../lib/forms.js";
import { badge, button, card, dangerButton, link, table } from "../lib/widgets.js";
import { versionNotes } from "./notes.js";
import { labelOf, settingsOf } from "./settings.js";

/** Older versions are folded away, unless they have an alias. */
const SHOWN_VERSIONS = 25;

/** @param {string} name @param {string} alias */
const aliasPath = (name, alias) => path`v1/models/${name}/aliases/${alias}`;

/** @param {Model} model @returns {Promise<Content>} */
export async function versionsTab(model) {
  /** @type {ModelSummary[]} */
  const versions = await getAll(path`v1/models/${model.name}/versions?limit=1000`);
  const warning = {
    question: `Delete ${model.name} and all its versions?`,
    consequence: "Apps that call it will get errors. This cannot be undone.",
  };
  const discard = () =>
    remove(path`v1/models/${model.name}?all=true`).then(() =>
      go(route("models"), `\`${model.name}\` was deleted.`),
    );
  return [
    card("Side by side", comparison(versions, model)),
    card(`Notes on version ${model.version}`, versionNotes(model)),
    may("admin") && card("Aliases", aliasForm(model, versions)),
    may("admin") && div("row", dangerButton("Delete the whole model", warning, discard)),
  ];
}

/**
 * Scores can be compared only on the same rows. A baseline ignores the features, so two versions of
 * one dataset have the same one only if they held out the same rows.
 * @param {ModelSummary} model
 */
function heldOutRows({ version, dataset, metrics: { validation, baseline } }) {
  if (!dataset || !validation) return version;
  const figure = baseline?.rmse ?? baseline?.log_loss ?? baseline?.loss;
  return JSON.stringify([dataset, validation.rows, figure?.toPrecision(10)]);
}

/** @param {ModelSummary[]} versions @param {Model} current */
function comparison(versions, current) {
  const isValidated = versions.some(({ metrics }) => metrics.validation);
  /** @param {ModelSummary} model */
  const scores = ({ metrics }) => (isValidated ? metrics.validation : metrics.train);
  const scored = versions.filter(scores);
  const canRank = isValidated && scored.length > 1 && new Set(scored.map(heldOutRows)).size === 1;
  const metrics = metricsOf(...versions.map(scores)).slice(0, 4);

  /** @param {(typeof metrics)[number]} metric @param {number} place @returns {TableColumn<ModelSummary>} */
  function scoreColumn({ key, label, isLoss, show }, place) {
    const all = versions.flatMap((model) => scores(model)?.[key] ?? []);
    const best = show(isLoss ? Math.min(...all) : Math.max(...all));
    // Versions may have been fitted under different losses, or costs.
    const isRanked =
      canRank &&
      key !== "loss" &&
      new Set(versions.map((model) => key === "expected_cost" && value(model.costs))).size === 1;
    /** @param {ModelSummary} model */
    function cell(model) {
      const [shown, baseline] = [show(scores(model)?.[key]), model.metrics.baseline?.[key]];
      const beside =
        place === 0 &&
        !canRank &&
        baseline != null &&
        el("small", { class: "muted" }, `baseline ${show(baseline)}`);
      return [isRanked && shown === best ? strong(shown) : shown, beside];
    }
    return { title: label, kind: place === 0 ? "number" : "number minor", cell };
  }

  /** @type {TableColumn<ModelSummary>[]} */
  const columns = [
    {
      title: "Version",
      cell: ({ name, version, aliases }) =>
        div(
          "row",
          link(route("models", name, version), `Version ${version}`),
          aliases.map((alias) => badge(alias, "info")),
        ),
    },
    ...metrics.map(scoreColumn),
    { title: "Trained with", kind: "prose minor", cell: trainedWith(versions) },
    {
      title: "Rows",
      kind: "number minor",
      cell: ({ rows, created_at: time }) => [
        tally(rows),
        el("small", { class: "muted" }, moment(time)),
      ],
    },
  ];
  if (may("admin") && versions.length > 1) {
    columns.push({
      title: el("span", { class: "unseen" }, "Actions"),
      kind: "number",
      cell: (model) => actions(model, current),
    });
  }
  const recent = versions.filter(
    ({ version, aliases }, place) =>
      place < SHOWN_VERSIONS || aliases.length > 0 || version === current.version,
  );
  const showAll = () => fill(holder, table(columns, versions, Infinity));
  /** @type {HTMLElement} */
  const holder = div(
    "stack versions",
    table(columns, recent, Infinity),
    recent.length < versions.length &&
      div("row", button(`Show all ${tally(versions.length)}`, showAll, "small")),
  );
  const advice = canRank
    ? "All were scored on the same rows, which they had not seen. The best are bold."
    : "These versions were scored on different rows, so their scores do not say which is best. To compare two, check each on the same new file.";
  return [isValidated && scored.length > 1 && muted(advice), holder];
}

/** A version's algorithm, and the settings in which it differs from others. @param {ModelSummary[]} versions */
function trainedWith(versions) {
  const all = versions.flatMap((model) =>
    Object.entries(settingsOf(model)).map(([name, setting]) => [
      `${model.algorithm} ${name}`,
      value(setting),
    ]),
  );
  const first = new Map(/** @type {[string, string][]} */ (all));
  const varying = new Set(
    all.filter(([key, setting]) => first.get(key) !== setting).map(([key]) => key),
  );
  return (/** @type {ModelSummary} */ model) => {
    const own = Object.entries(settingsOf(model)).filter(([name]) =>
      varying.has(`${model.algorithm} ${name}`),
    );
    const settings = own.map(([name, setting]) => `${labelOf(name)} ${value(setting)}`).join(", ");
    return [algorithm(model.algorithm), el("small", { class: "muted" }, settings)];
  };
}

/** @param {ModelSummary} model @param {Model} current */
function actions(model, current) {
  const { name, version, aliases } = model;
  const atDefault = route("models", name, "default", "versions");
  async function promote() {
    await put(aliasPath(name, "default"), { version });
    replacePage(atDefault, `Apps that call \`${name}\` now get version ${version}.`);
  }
  const warning = { question: `Delete version ${version}?`, consequence: "This cannot be undone." };
  async function discard() {
    await remove(modelPath(model));
    replacePage(
      version === current.version ? atDefault : undefined,
      `Version ${version} was deleted.`,
    );
  }
  return div(
    "row actions",
    !aliases.includes("default") && button("Make default", promote, "small"),
    aliases.length === 0 && dangerButton("Delete", warning, discard, "small"),
  );
}

/** @param {Model} current @param {ModelSummary[]} versions */
function aliasForm({ name, version: shown }, versions) {
  const alias = textInput("", "staging");
  const version = select(
    versions.map((model) => String(model.version)),
    String(shown),
  );
  const submit = async () => {
    if (!alias.value.trim())
      throw new Problem({ field: "alias", detail: "Give the alias a name." });
    await put(aliasPath(name, alias.value.trim()), { version: Number(version.value) });
    go(undefined, `\`${name}@${alias.value.trim()}\` now stands for version ${version.value}.`);
  };
  const removable = versions
    .flatMap(({ aliases }) => aliases)
    .filter((alias) => alias !== "default");
  const removers = removable.map((alias) => {
    const warning = {
      question: `Remove the alias ${alias}?`,
      consequence: `Apps that call ${name}@${alias} will get errors.`,
    };
    return dangerButton(
      `Remove ${alias}`,
      warning,
      () =>
        remove(aliasPath(name, alias)).then(() =>
          go(undefined, `The alias \`${alias}\` was removed.`),
        ),
      "small",
    );
  });
  return [
    muted(
      "An app that calls ",
      el("code", {}, `${name}@staging`),
      " follows that alias. The bare name follows ",
      el("code", {}, "default"),
      ".",
    ),
    form(
      "Point the alias",
      submit,
      div("fields", field("alias", "Alias", alias), field("version", "Version", version)),
    ),
    removers.length > 0 && div("row", removers),
  ];
}
