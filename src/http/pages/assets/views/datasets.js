// The first page: bring a table, or open one that is here.

import { get, post, upload } from "../lib/api.js";
import { div, el, fill, go, muted, route, trainingRoute } from "../lib/dom.js";
import { moment, number } from "../lib/format.js";
import { field, form, progressBar, textInput } from "../lib/forms.js";
import { SAMPLES, sampleFile } from "../lib/samples.js";
import {
  button,
  card,
  failure,
  folded,
  heading,
  link,
  paged,
  table,
  whileBusy,
} from "../lib/widgets.js";
import { optionsForm, wantedOption } from "./reading.js";

const LIST = "v1/datasets?limit=25";

/** @type {View} */
export async function datasetsPage({ left }) {
  /** @type {Page<Dataset>} */
  const page = await get(LIST);
  const about = "Drop a table, pick the column to predict, and get a model that your app can call.";
  if (page.items.length === 0) {
    return [
      heading("Start with a table", about),
      dropZone(left),
      el("h2", {}, "Or try made-up data"),
      samples(),
    ];
  }
  return [
    heading("Datasets", about),
    dropZone(left),
    card("Uploaded", paged(LIST, page, list)),
    folded("Try made-up data", samples()),
  ];
}

/** @param {Dataset[]} datasets */
const list = (datasets) =>
  table(
    [
      { title: "Name", cell: ({ id, name }) => link(route("datasets", id), name) },
      { title: "Rows", kind: "number", cell: ({ rows }) => number(rows) },
      { title: "Columns", kind: "number", cell: ({ columns }) => number(columns.length) },
      { title: "Uploaded", kind: "number minor", cell: ({ created_at }) => moment(created_at) },
    ],
    datasets,
    Infinity,
  );

/** @param {AbortSignal} left */
function dropZone(left) {
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  const choose = button("Choose a file", () => picker.click(), "primary");
  const [progress, outcome] = [progressBar(), div("stack")];
  const zone = div(
    "card drop",
    el("h2", {}, "Drop a file here"),
    muted("CSV, Excel, JSON, Parquet, Arrow, MATLAB or WAV, just as you saved it"),
    [choose, picker],
    div("stack", progress, outcome, folded("Import from a URL", importForm())),
  );

  /** @param {File[]} files @param {Record<string, string>} query */
  async function send(files, query) {
    const { id } = await upload(files, query, progress);
    if (!left.aborted) go(route("datasets", id));
  }

  /** @param {File[]} files @param {unknown} error */
  function refusal(files, error) {
    const wanted = wantedOption(error);
    return [
      failure(error),
      wanted && optionsForm("Try again", [], (query) => send(files, query), wanted),
    ];
  }

  /** @param {FileList | null | undefined} chosen */
  function take(chosen) {
    const files = [...(chosen ?? [])];
    picker.value = "";
    if (files.length === 0) return;
    const start = () => {
      fill(outcome, el("p", { role: "status" }, `Reading ${files[0].name}…`));
      return send(files, {});
    };
    whileBusy(choose, start, (error) => fill(outcome, refusal(files, error)));
  }

  picker.onchange = () => take(picker.files);
  // The whole page takes a drop, since a near miss would make the browser open the file.
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    /** @param {DragEvent} event */
    const follow = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files);
    };
    addEventListener(type, follow, { signal: left });
  }
  return zone;
}

function importForm() {
  const url = textInput("", "https://example.com/houses.csv");
  const submit = async () => {
    const { id } = await post("v1/datasets/import", { url: url.value.trim() });
    go(route("datasets", id));
  };
  return form("Import", submit, field("url", "Address of the file", url));
}

function samples() {
  const buttons = SAMPLES.map((sample) => {
    const open = async () => {
      const { id } = await upload([sampleFile(sample)], { name: sample.name }, progressBar());
      go(trainingRoute({ ...sample.request, dataset: id }));
    };
    const about = el("span", { class: "muted" }, sample.about);
    return button([el("strong", {}, sample.title), about], open, "card sample");
  });
  return div("samples", buttons);
}
