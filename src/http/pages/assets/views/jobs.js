// The list of jobs, and one job as it runs.

import { get, modelPath, path, post } from "../lib/api.js";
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
import { taskOf } from "../tasks/index.js";
import { verdict } from "./verdict.js";

const LIST = "v1/jobs?limit=25";

/** @type {Record<Job["status"], Tone | undefined>} */
const TONES = {
  queued: undefined,
  running: "info",
  succeeded: "good",
  failed: "bad",
  cancelled: undefined,
};

/** @param {Job} job */
const isActive = ({ status }) => status === "queued" || status === "running";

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
  update(job);
  return { job, status, time, outcome, update };
}

/** @type {View} */
export async function jobsPage({ left }) {
  /** @type {Map<string, ReturnType<typeof liveRow>>} */
  const rows = new Map();
  const holder = div("card");
  /** @param {Job[]} jobs */
  const list = (jobs) =>
    table(
      [
        { title: "Job", cell: ({ job }) => link(route("jobs", job.id), titleOf(job)) },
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
    const page = await get(LIST);
    if (page.items.length === 0) {
      fill(
        holder,
        muted("No jobs yet. ", link(route("datasets"), "Pick a dataset"), " to train on."),
      );
    } else if (!rows.has(page.items[0].id)) fill(holder, paged(LIST, page, list));
    for (const job of page.items) rows.get(job.id)?.update(job);
    return true;
  }
  await refresh();
  repeat(left, 1000, refresh);
  return [heading("Jobs", "Each job trains one version of a model."), holder];
}

/** @type {View} */
export async function jobPage({ parts: [id], left }) {
  const address = path`v1/jobs/${id}`;
  /** @type {Job} */
  let job = await get(address);
  const { status, update } = liveRow(job);
  const [state, figures] = [div("card"), div("")];
  const progress = el("progress", { "aria-label": "Progress" });
  const plots = gallery(address, left);
  status.role = "status";
  fill(state, progress, div("row apart", figures, cancelButton(job)));

  async function draw() {
    update(job);
    status.querySelector("progress")?.remove();
    progress.value = job.progress?.fraction ?? 0;
    if (isActive(job)) fill(figures, liveFigures(job));
    else fill(state, await ending(job));
  }
  await draw();

  let isDrawn = false;
  repeat(left, 150, async () => {
    if (isDrawn) job = await get(address);
    const wasActive = isActive(job);
    if (isDrawn) await draw();
    await plots.refresh();
    // Plots cost the server more than a status does, and the job's end cuts this wait short.
    if (wasActive) await get(`${address}?wait=0.4`);
    isDrawn = true;
    return wasActive;
  });

  const about = `${job.model.name} · ${algorithm(job.request.algorithm)} · ${moment(job.created_at)}`;
  const request = folded("The request", copyable(JSON.stringify(job.request, null, 2)));
  return [heading(titleOf(job), about, status), state, plots.element, div("card", request)];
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

/** @param {Job} job */
async function ending(job) {
  const again = link(trainingRoute(job.request), "Change and train again", "button");
  const { name, version } = job.model;
  if (!version) {
    const cause = job.status === "failed" && job.error?.detail;
    return [
      cause ? notice("bad", cause) : muted("The job was cancelled. No model was made."),
      div("row", again),
    ];
  }
  /** @type {Model | null} */
  const model = await get(modelPath({ name, version })).catch(() => null);
  if (!model)
    return [muted(`It made ${name}@${version}, which is no longer here.`), div("row", again)];
  return [
    verdict(model),
    muted(
      `Trained ${name}@${version} in ${elapsed(job)}.`,
      !model.aliases.includes("default") && [
        ` Apps that call ${name} keep their version until you `,
        link(route("models", name, version, "versions"), "make this one the default"),
        ".",
      ],
    ),
    div(
      "row",
      link(route("models", name, version), "Read the report", "button primary"),
      link(route("models", name, version, "predict"), "Try a prediction", "button"),
      again,
    ),
  ];
}
