// Importing from a database or a bucket that the operator has named.

import { Problem, get, getAll, path, post } from "../lib/api.js";
import { div, el, fill } from "../lib/dom.js";
import { count, words } from "../lib/format.js";
import { field, form, select, textInput } from "../lib/forms.js";
import { button, folded } from "../lib/widgets.js";

const KINDS = { postgres: "PostgreSQL", mysql: "MySQL", sqlite: "SQLite", s3: "S3" };

/** @returns {Promise<Source[]>} */
export const listSources = () => getAll("v1/sources?limit=1000");

/**
 * The choice of a source, and the field that says what to fetch from it.
 * @param {Source[]} sources
 * @param {ImportRequest} given
 * @param {{prefix?: string, others?: Choice[]}} [options] What problems put before these fields' names, and the choices `url:`, `model:` and `none:`.
 */
export function originFields(sources, given, { prefix = "", others = [] } = {}) {
  /** @type {Choice[]} */
  const named = sources.map(({ name, kind }) => [name, `${name} (${KINDS[kind]})`]);
  const source = select(
    [...named, ...others],
    given.url ? "url:" : given.model ? "model:" : given.source,
  );
  const inputs = {
    query: el("textarea", { rows: 4, spellcheck: "false", placeholder: "SELECT * FROM sales" }),
    path: textInput("", "exports/sales.parquet"),
    model: textInput(),
    url: textInput("", "https://example.com/sales.csv"),
  };
  const labels = {
    query: "Query",
    path: "Path in the bucket",
    url: "Address of the file",
    model: "Model whose rows are kept",
  };
  /** @returns {keyof typeof inputs | undefined} */
  function wanted() {
    if (source.value === "none:") return undefined;
    if (source.value === "url:") return "url";
    if (source.value === "model:") return "model";
    const kind = sources.find(({ name }) => name === source.value)?.kind;
    return kind === "s3" || (!kind && given.path) ? "path" : "query";
  }
  const place = div("stack");
  function draw() {
    const name = wanted();
    fill(place, name && field(prefix + name, labels[name], inputs[name]));
  }
  for (const name of /** @type {const} */ (["query", "path", "url", "model"]))
    inputs[name].value = given[name] ?? "";
  source.addEventListener("change", draw);
  draw();

  /** @returns {ImportRequest | undefined} */
  function read() {
    const name = wanted();
    if (!name) return undefined;
    const text = inputs[name].value.trim();
    if (!text) throw new Problem({ field: prefix + name, detail: "Say what to import." });
    return { source: source.value.endsWith(":") ? undefined : source.value, [name]: text };
  }
  return { source, choice: field(`${prefix}source`, "Source", source), detail: place, read };
}

/**
 * The form for the datasets' page, if there is any source.
 * @param {ReturnType<typeof import("./intake.js").intake>["take"]} take
 */
export function sourceImport(take) {
  const place = div("");
  listSources().then(
    (sources) =>
      sources.length > 0
        ? place.replaceWith(folded("Import from a database or bucket", importForm(sources, take)))
        : place.remove(),
    () => place.remove(),
  );
  return place;
}

/** @param {Source[]} sources @param {Parameters<typeof sourceImport>[0]} take */
function importForm(sources, take) {
  const [origin, name] = [originFields(sources, {}), textInput("", "sales")];
  const state = el("div", { class: "row", role: "status" });
  function submit() {
    const [request, typed] = [origin.read(), name.value.trim()];
    if (!typed) throw new Problem({ field: "name", detail: "Give the dataset a name." });
    return take(typed, async ({ name = typed, ...query }, progress) => {
      const address = `v1/datasets/import?${new URLSearchParams({ ...query, job: "true" })}`;
      const job = await post(address, { ...request, name });
      return awaitDataset(job, state, progress).finally(() => fill(state));
    });
  }
  const fields = div("fields roomy", origin.choice, field("name", "Dataset name", name));
  return form("Import rows", submit, fields, origin.detail, state);
}

/**
 * @param {ImportJob} job
 * @param {HTMLElement} state
 * @param {HTMLProgressElement} progress
 * @returns {Promise<Dataset>}
 */
async function awaitDataset(job, state, progress) {
  const [address, activity] = [path`v1/jobs/${job.id}`, el("span")];
  const cancel = button("Cancel", () => post(`${address}/cancel`), "small");
  fill(state, activity, cancel);
  progress.hidden = false;
  while (job.status === "queued" || job.status === "running") {
    const { fraction, stage, rows } = job.progress;
    const doing = job.status === "queued" ? "Waiting for a worker" : words(stage);
    fill(activity, doing, rows !== undefined && `: ${count(rows, "row")}`);
    if (fraction > 0) progress.value = fraction;
    job = await get(`${address}?wait=0.3`);
  }
  if (job.dataset) return get(path`v1/datasets/${job.dataset}`);
  throw new Problem(job.error ?? { detail: "The import was cancelled." });
}
