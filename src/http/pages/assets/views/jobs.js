// The list of jobs, and one job as it runs.

import { Problem, get, modelPath, path, post } from "../lib/api.js";
import { div, el, fill, muted, repeat, route, trainingRoute } from "../lib/dom.js";
import { algorithm, duration, moment, number, percent, words } from "../lib/format.js";
import { gallery } from "../lib/gallery.js";
import {
  badge,
  button,
  copyable,
  facts,
  folded,
  heading,
  link,
  notice,
  paged,
  table,
} from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";
import { taskOf } from "../tasks/index.js";
import { findings, isDoubtful } from "./findings.js";
import { verdict } from "./verdict.js";
import { filterForm, filterQuery, tagLinks } from "./notes.js";

const LIST = "v1/jobs?limit=25";

/** @type {Record<Job["status"], Tone | undefined>} */
const TONES = {
  queued: undefined,
  running: "info",
  succeeded: "good",
  failed: "bad",
  cancelled: undefined,
};

const ENDINGS = ["succeeded", "failed", "cancelled"];

/** @param {Job} job */
const isActive = ({ status }) => !ENDINGS.includes(status);

/**
 * Says why a page has stopped following its jobs, until it does again.
 * @param {HTMLElement} place
 * @param {unknown} trouble
 */
function tellTrouble(place, trouble) {
  const cause = trouble instanceof Error ? trouble.message : "";
  if (place.dataset.cause === cause) return;
  place.dataset.cause = cause;
  const outlook =
    "This page keeps trying. A job that was under way goes on once the server is back.";
  const isRefusal = trouble instanceof Problem && (trouble.body.status ?? 500) < 500;
  fill(place, cause && notice("bad", isRefusal ? cause : `${cause} ${outlook}`));
}

/** @param {Job} job */
const titleOf = ({ request }) => taskOf(request).title(request);

/** @param {Job} job */
function elapsed({ started_at: start, finished_at: end }) {
  const milliseconds = start && (end ? Date.parse(end) : Date.now()) - Date.parse(start);
  return duration(typeof milliseconds === "number" ? Math.max(milliseconds, 1) / 1000 : null);
}

/** @param {Job} job */
const cancelButton = ({ id }, classes = "") =>
  button("Cancel", () => post(path`v1/jobs/${id}/cancel`), classes);

/**
 * A job's parts that change in place, so that keyboard focus and clicks survive an update.
 * @param {Job} job
 */
function liveRow(job) {
  const [status, time, outcome] = [div("row"), el("span"), div("row")];
  const progress = el("progress", { "aria-label": "Progress" });
  let shown = "";
  /** @param {Job} now */
  function update(now) {
    progress.value = now.progress?.fraction ?? 0;
    time.textContent = elapsed(now);
    if (shown === now.status) return;
    shown = now.status;
    fill(status, badge(now.status, TONES[now.status]), now.status === "running" && progress);
    const { model } = now;
    const result = model.version
      ? link(route("models", model.name, model.version), `${model.name}@${model.version}`)
      : muted(model.name);
    fill(outcome, isActive(now) ? cancelButton(now, "small") : result);
  }
  /** While the server is silent, nobody knows whether the job still runs. */
  function loseTrack() {
    if (shown !== "queued" && shown !== "running") return;
    shown = "unknown";
    fill(status, badge(shown, "caution"));
    time.textContent = "–";
  }
  update(job);
  return { job, status, time, outcome, update, loseTrack, isOpen: () => !ENDINGS.includes(shown) };
}

/** @type {View} */
export async function jobsPage({ query, left }) {
  const filters = filterQuery(query);
  /** @type {Map<string, ReturnType<typeof liveRow>>} */
  const rows = new Map();
  const [holder, silence] = [div("stack"), div("stack")];
  /** @param {Job[]} jobs */
  const list = (jobs) =>
    table(
      [
        {
          title: "Job",
          cell: ({ job }) => [
            link(route("jobs", job.id), titleOf(job)),
            tagLinks("jobs", job.request.tags),
          ],
        },
        { title: "Status", cell: ({ status }) => status },
        { title: "Model", cell: ({ outcome }) => outcome },
        { title: "Algorithm", kind: "minor", cell: ({ job }) => algorithm(job.request.algorithm) },
        { title: "Time", kind: "number minor", cell: ({ time }) => time },
        { title: "Submitted", kind: "number minor", cell: ({ job }) => moment(job.created_at) },
      ],
      jobs.map((job) => {
        const row = rows.get(job.id) ?? liveRow(job);
        rows.set(job.id, row);
        return row;
      }),
      Infinity,
    );

  async function refresh() {
    /** @type {Page<Job>} */
    const page = await get(LIST + filters);
    if (page.items.length === 0) {
      fill(
        holder,
        filters
          ? muted("No job passes this filter.")
          : muted("No jobs yet. ", link(route("datasets"), "Pick a dataset"), " to train on."),
      );
    } else if (!rows.has(page.items[0].id)) fill(holder, paged(LIST + filters, page, list));
    const listed = new Map(page.items.map((job) => [job.id, job]));
    for (const [id, row] of rows) {
      if (row.isOpen()) row.update(listed.get(id) ?? (await get(path`v1/jobs/${id}`)));
    }
    return true;
  }
  await refresh();
  repeat(left, 1000, refresh, (trouble) => {
    tellTrouble(silence, trouble);
    if (trouble) rows.forEach((row) => row.loseTrack());
  });
  return [
    heading("Jobs", "Each job trains one version of a model."),
    silence,
    div("card", filterForm("jobs", query), holder),
  ];
}

/** @type {View} */
export async function jobPage({ parts: [id], left }) {
  const address = path`v1/jobs/${id}`;
  /** @type {Job} */
  let job = await get(address);
  const { status, update, loseTrack } = liveRow(job);
  const [state, figures, silence] = [div("card"), div(""), div("stack")];
  const progress = el("progress", { "aria-label": "Progress" });
  const plots = gallery(address, left);
  status.role = "status";
  fill(state, progress, div("row apart", figures, cancelButton(job)));

  async function draw() {
    update(job);
    status.querySelector("progress")?.remove();
    progress.value = job.progress?.fraction ?? 0;
    if (isActive(job)) fill(figures, liveFigures(job));
    else fill(state, await ending(job, status));
  }
  await draw();

  let isDrawn = false;
  async function follow() {
    if (isDrawn) job = await get(address);
    const wasActive = isActive(job);
    if (isDrawn) await draw();
    await plots.refresh();
    // Plots cost the server more than a status does, and the job's end cuts this wait short.
    if (wasActive) await get(`${address}?wait=0.4`);
    isDrawn = true;
    return wasActive;
  }
  repeat(left, 150, follow, (trouble) => {
    tellTrouble(silence, trouble);
    state.classList.toggle("stale", !!trouble && isActive(job));
    if (trouble) loseTrack();
  });

  const about = `${job.model.name} · ${algorithm(job.request.algorithm)} · ${moment(job.created_at)}`;
  const request = folded("The request", copyable(JSON.stringify(job.request, null, 2)));
  return [
    heading(titleOf(job), about, status),
    silence,
    state,
    plots.element,
    div("card", request),
  ];
}

/** @param {Job} job */
function liveFigures(job) {
  const { fraction = 0, stage, iteration, cost, seconds_left: left } = job.progress ?? {};
  /** @type {[string, string][]} */
  const entries = [
    [
      job.status === "queued" ? "Waiting for a worker" : words(stage || "starting"),
      percent(Math.floor(fraction * 100) / 100),
    ],
    ["Time", elapsed(job)],
  ];
  if (left != null) entries.push(["Time left", `about ${duration(Math.max(Math.round(left), 1))}`]);
  if (iteration != null) entries.push(["Iteration", number(iteration)], ["Cost", number(cost)]);
  return facts(entries, "figures");
}

/** @param {Job} job @param {HTMLElement} status Its badge, which a doubtful model changes. */
async function ending(job, status) {
  const form =
    trainingRoute(job.request) + (job.status === "failed" ? path`&failed=${job.id}` : "");
  const again = link(form, "Change and train again", "button");
  const { name, version } = job.model;
  if (!version) {
    const cause = job.error?.detail;
    keepNames([job.error?.column]);
    return [
      cause && notice(job.status === "failed" ? "bad" : "info", cause),
      job.status === "cancelled" && muted("The job was cancelled. No model was made."),
      div("row", again),
    ];
  }
  /** @type {Model | null} */
  const model = await get(modelPath({ name, version })).catch((error) =>
    error instanceof Problem && error.body.status === 404 ? null : Promise.reject(error),
  );
  if (!model)
    return [muted(`It made ${name}@${version}, which is no longer here.`), div("row", again)];
  if (isDoubtful(model)) fill(status, badge("finished, with warnings", "caution"));
  const isDefault = model.aliases.includes("default");
  const page = (/** @type {string} */ tab) =>
    route("models", name, isDefault ? "default" : version, tab);
  return [
    verdict(model),
    findings(model),
    job.promotion && notice("info", job.promotion),
    muted(
      `Trained ${name}@${version} in ${elapsed(job)}.`,
      !isDefault && [
        ` Apps that call ${name} keep their version until you `,
        link(page("versions"), "make this one the default"),
        ".",
      ],
    ),
    div(
      "row",
      link(page("report"), "Read the report", "button primary"),
      link(page("predict"), "Try a prediction", "button"),
      again,
    ),
  ];
}
