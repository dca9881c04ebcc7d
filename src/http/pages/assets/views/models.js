// The list of models, and the frame around one version's pages.

import { Problem, get, getFile, may, modelPath, path, send } from "../lib/api.js";
import { div, el, go, muted, route, save } from "../lib/dom.js";
import { algorithm, moment } from "../lib/format.js";
import { chosenFiles, field, form, progressBar, textInput } from "../lib/forms.js";
import { badge, button, folded, heading, link, notice, paged, table } from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";
import { taskOf } from "../tasks/index.js";
import { monitoringTab } from "./monitoring.js";
import { filterForm, filterQuery, tagLinks } from "./notes.js";
import { predictTab } from "./predict.js";
import { reportTab } from "./report.js";
import { scoreTab } from "./score.js";
import { headline } from "./verdict.js";
import { versionsTab } from "./versions.js";

const LIST = "v1/models?limit=25";

/** @type {View} */
export async function modelsPage({ query }) {
  if (!may("train")) return openByName();
  const filters = filterQuery(query);
  /** @type {Page<ModelSummary>} */
  const page = await get(LIST + filters);
  const none = filters
    ? muted("No model passes this filter.")
    : muted("No models yet. ", link(route("datasets"), "Pick a dataset"), " to train on.");
  return [
    heading("Models", "Each is shown at its default version."),
    div(
      "card",
      filterForm("models", query),
      page.items.length > 0 ? paged(LIST + filters, page, list) : none,
    ),
    div("card", folded("Import a model", importForm())),
  ];
}

/** @param {ModelSummary[]} models */
const list = (models) =>
  table(
    [
      {
        title: "Name",
        cell: ({ name, tags }) => [link(route("models", name), name), tagLinks("models", tags)],
      },
      { title: "Score", cell: headline },
      { title: "Predicts", kind: "minor", cell: ({ target }) => target ?? "–" },
      { title: "Algorithm", kind: "minor", cell: (model) => algorithm(model.algorithm) },
      {
        title: "Version",
        kind: "number",
        cell: ({ version, latest_version: latest = version }) => [
          String(version),
          latest > version && el("span", { class: "muted" }, ` (latest ${latest})`),
        ],
      },
      { title: "Trained", kind: "number minor", cell: ({ created_at }) => moment(created_at) },
    ],
    models,
    Infinity,
  );

function openByName() {
  const name = textInput();
  const open = async () => {
    const reference = name.value.trim();
    if (!reference) throw new Problem({ field: "name", detail: "Type the model's name." });
    keepNames([reference]);
    await get(path`v1/models/${reference}`);
    go(route("models", ...reference.split("@")));
  };
  const about = muted("This key can predict with a model, but not list the models.");
  const fields = form(
    "Open",
    open,
    field(
      "name",
      "Model name",
      name,
      "As its trainer gave it to you, such as price or price@staging",
    ),
  );
  return div("card narrow", el("h1", {}, "Open a model"), about, fields);
}

function importForm() {
  const [file, name, progress] = [el("input", { type: "file" }), textInput(), progressBar()];
  const submit = async () => {
    const query = name.value.trim() && path`?name=${name.value.trim()}`;
    const model = await send(`v1/models/import${query}`, chosenFiles(file)[0], progress);
    go(route("models", model.name, model.version));
  };
  const fields = [field("file", "A model exported from fitd", file), field("name", "Name", name)];
  return form("Import", submit, div("fields roomy", fields), progress);
}

/** Those that every task has, unless it hides them. @type {Tab[]} */
const TABS = [
  { name: "report", label: "Report", scope: "train", show: reportTab },
  { name: "predict", label: "Predict", scope: "predict", show: predictTab },
  { name: "score", label: "Score a file", scope: "predict", show: scoreTab },
  { name: "monitoring", label: "Monitoring", scope: "train", show: monitoringTab },
  { name: "versions", label: "Versions", scope: "train", show: versionsTab },
];

/** @type {View} */
export async function modelPage({ parts: [name, selector = "default", tabName], left }) {
  /** @type {Model} */
  const model = { ...(await get(path`v1/models/${name}@${selector}`)), selector };
  keepNames([model.target, ...model.inputs.map((input) => input.name)]);
  const { tabs: own = [], hiddenTabs = [] } = taskOf(model);
  const common = TABS.filter((tab) => !hiddenTabs.includes(tab.name));
  const tabs = common.toSpliced(1, 0, ...own).filter(({ scope }) => may(scope));
  const current = tabs.find((tab) => tab.name === tabName) ?? tabs[0];
  const links = tabs.map((tab) => {
    const href = route("models", name, selector, tab.name);
    return el("a", { href, "aria-current": tab === current && "page" }, tab.label);
  });
  const details = may("train") && [
    ` · ${algorithm(model.algorithm)} · ${moment(model.created_at)}`,
    model.aliases.map((alias) => [" ", badge(alias, "info")]),
  ];
  /** @param {string} label @param {string} format @param {string} ending */
  const exportButton = (label, format, ending) =>
    button(
      label,
      async () => {
        save(
          await getFile(`${modelPath(model)}/export?format=${format}`),
          `${name}-${model.version}.${ending}`,
        );
      },
      "small",
    );
  return [
    heading(
      name,
      [`Version ${model.version}`, details],
      may("train") && [
        exportButton("Export", "fitd", "fitd.json"),
        !taskOf(model).lacksOnnx && exportButton("Export as ONNX", "onnx", "onnx"),
      ],
    ),
    el("nav", { "aria-label": "This model" }, links),
    current.name !== "versions" && notDefault(model, current),
    await current.show(model, left),
  ];
}

/** @param {Model} model @param {Tab} tab */
const notDefault = ({ name, version, aliases }, tab) =>
  may("train") &&
  !aliases.includes("default") &&
  notice(
    "info",
    `This is version ${version}. Apps that call \`${name}\` get another.`,
    link(route("models", name, "default", tab.name), "Open the default version"),
  );
