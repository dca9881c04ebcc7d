// The first page: bring a table, or open one that is here.

import { get, namesakesPath, post, upload } from "../lib/api.js";
import { div, el, fill, go, muted, route, trainingRoute } from "../lib/dom.js";
import { count, moment, tally } from "../lib/format.js";
import { field, form, progressBar, textInput } from "../lib/forms.js";
import { SAMPLES, sampleFile } from "../lib/samples.js";
import { ask, button, card, folded, heading, link, paged, table } from "../lib/widgets.js";
import { intake } from "./intake.js";
import { sourceImport } from "./sources.js";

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

/** The newest of each name. Its page leads to the earlier ones. @param {Dataset[]} datasets */
const list = (datasets) =>
  table(
    [
      { title: "Name", cell: ({ id, name }) => link(route("datasets", id), name) },
      { title: "Rows", kind: "number", cell: ({ rows }) => tally(rows) },
      { title: "Columns", kind: "number", cell: ({ columns }) => tally(columns.length) },
      { title: "Uploaded", kind: "number minor", cell: ({ created_at }) => moment(created_at) },
    ],
    datasets.filter(
      ({ name }, place) => datasets.findIndex((other) => other.name === name) === place,
    ),
    Infinity,
  );

/** @param {AbortSignal} left */
function dropZone(left) {
  const zone = div("card drop");
  const { choose, picker, outcome, take } = intake(left, {
    zone,
    label: "Choose a file",
    destination,
    done: ({ id }, file, query) =>
      go(route("datasets", id), query.extends && `The rows of ${file} were added.`),
  });
  choose.className = "primary";
  return fill(
    zone,
    el("h2", {}, "Drop a file here"),
    muted("CSV, Excel, JSON, Parquet, Arrow, MATLAB or WAV, just as you saved it"),
    [choose, picker],
    div("stack", folded("Import from a URL", importForm(take)), sourceImport(take), outcome),
  );
}

/** @param {string} name @returns {Promise<Dataset | undefined>} */
const datasetNamed = async (name) => (await get(namesakesPath(name, 1))).items[0];

/**
 * Asks before a file takes the name of a dataset, which jobs and apps may go by.
 * @param {string} file
 * @returns {Promise<Record<string, string> | null>}
 */
async function destination(file) {
  // The server names a dataset in this way.
  const name =
    file
      .split(".")[0]
      .match(/[\p{Alphabetic}\p{N}\p{M}_-]+/gu)
      ?.join("_") ?? "dataset";
  const taken = await datasetNamed(name);
  if (!taken) return {};
  let copy = 2;
  while (await datasetNamed(`${name}-${copy}`)) copy++;
  const about = `It has ${count(taken.rows, "row")}. To keep both, this file becomes ${name}-${copy}.`;
  const answer = await ask(`There is already a dataset ${name}`, muted(about), [
    ["Cancel", ""],
    ["Replace it", ""],
    ["Keep both", ""],
    ["Add the rows", "primary"],
  ]);
  /** @type {(Record<string, string> | null)[]} */
  const queries = [null, { name }, { name: `${name}-${copy}` }, { extends: name }];
  return queries[answer];
}

/** @param {ReturnType<typeof intake>["take"]} take */
function importForm(take) {
  const address = textInput("", "https://example.com/houses.csv");
  function submit() {
    const url = address.value.trim();
    const file =
      url
        .replace(/[?#].*/, "")
        .split("/")
        .at(-1) ?? "";
    return take(file.replace(/(%[\da-f]{2})+/gi, unescaped), ({ name, ...query }) =>
      post(`v1/datasets/import?${new URLSearchParams(query)}`, { url, name }),
    );
  }
  return form("Import", submit, field("url", "Address of the file", address));
}

/** Unlike `decodeURIComponent`, this takes bytes that are not UTF-8. @param {string} escapes */
const unescaped = (escapes) => new URLSearchParams(`text=${escapes}`).get("text") ?? "";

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
