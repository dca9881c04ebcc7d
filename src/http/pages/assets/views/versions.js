// A model's versions side by side, and the aliases that point at them.

import { Problem, get, may, modelPath, path, put, remove } from "../lib/api.js";
import { div, el, go, muted, route } from "../lib/dom.js";
import { algorithm, metricsOf, moment, number, value } from "../lib/format.js";
import { field, form, select, textInput } from "../lib/forms.js";
import { badge, button, card, dangerButton, link, paged, table } from "../lib/widgets.js";
import { labelOf, settingsOf } from "./settings.js";

/** @param {string} name @param {string} alias */
const aliasPath = (name, alias) => path`v1/models/${name}/aliases/${alias}`;

/** @param {Model} model @returns {Promise<Content>} */
export async function versionsTab(model) {
  const address = path`v1/models/${model.name}/versions?limit=25`;
  /** @type {Page<ModelSummary>} */
  const page = await get(address);
  const warning = {
    question: `Delete ${model.name} and all its versions?`,
    consequence: "Apps that call it will get errors. This cannot be undone.",
  };
  const discard = () =>
    remove(path`v1/models/${model.name}?all=true`).then(() => go(route("models")));
  return [
    card(
      "Side by side",
      model.target &&
        muted("Scores are on rows that each version had not seen. The best are bold."),
      paged(address, page, (versions) => comparison(versions, model)),
    ),
    may("admin") && card("Aliases", aliasForm(model, page.items)),
    may("admin") && div("row", dangerButton("Delete the whole model", warning, discard)),
  ];
}

/** @param {ModelSummary[]} versions @param {Model} current */
function comparison(versions, current) {
  /** @param {ModelSummary} model */
  const scores = ({ metrics }) => (current.target ? metrics.validation : metrics.train);
  const settings = new Set(versions.flatMap((model) => Object.keys(settingsOf(model))));
  /** Among the versions whose algorithm has this setting. @param {string} name */
  const differs = (name) => {
    const stated = versions.map((model) => settingsOf(model)[name]);
    return new Set(stated.filter((setting) => setting != null).map(value)).size > 1;
  };
  /** @param {ReturnType<typeof metricsOf>[number]} metric @returns {(model: ModelSummary) => Content} */
  const scoreCell = ({ key, isLoss, show }) => {
    const all = versions.flatMap((model) => scores(model)?.[key] ?? []);
    const best = show(isLoss ? Math.min(...all) : Math.max(...all));
    return (model) => {
      const shown = show(scores(model)?.[key]);
      // Versions may have been fitted under different losses.
      const isBest = shown === best && current.target && key !== "loss";
      return isBest ? el("strong", {}, shown) : shown;
    };
  };

  /** @type {{label: string, cell: (model: ModelSummary) => Content}[]} */
  const lines = [
    {
      label: "Aliases",
      cell: ({ aliases }) =>
        div(
          "row",
          aliases.map((alias) => badge(alias, "info")),
        ),
    },
    { label: "Algorithm", cell: (model) => algorithm(model.algorithm) },
    ...metricsOf(...versions.map(scores))
      .slice(0, 4)
      .map((metric) => ({ label: metric.label, cell: scoreCell(metric) })),
    { label: "Rows", cell: ({ rows }) => number(rows) },
    ...[...settings].filter(differs).map((name) => ({
      label: labelOf(name),
      cell: (/** @type {ModelSummary} */ model) => value(settingsOf(model)[name]),
    })),
    { label: "Trained", cell: ({ created_at }) => moment(created_at) },
  ];
  if (may("admin") && versions.length > 1)
    lines.push({ label: "Actions", cell: (model) => actions(model, current) });
  /** @type {TableColumn<(typeof lines)[number]>[]} */
  const columns = versions.map((model) => ({
    title: link(route("models", model.name, model.version), `Version ${model.version}`),
    cell: ({ cell }) => cell(model),
  }));
  const labels = {
    title: el("span", { class: "unseen" }, "Figure"),
    cell: (/** @type {{label: string}} */ line) => muted(line.label),
  };
  return table([labels, ...columns], lines, Infinity);
}

/** @param {ModelSummary} model @param {Model} current */
function actions(model, current) {
  const { name, version, aliases } = model;
  const promote = () => put(aliasPath(name, "default"), { version }).then(() => go());
  const warning = { question: `Delete version ${version}?`, consequence: "This cannot be undone." };
  const next =
    version === current.version ? route("models", name, "latest", "versions") : undefined;
  const discard = () => remove(modelPath(model)).then(() => go(next));
  return div(
    "row",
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
    go();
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
      () => remove(aliasPath(name, alias)).then(() => go()),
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
