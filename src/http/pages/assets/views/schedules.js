// The list of schedules, and one schedule with its runs.

import { get, may, path, post, remove } from "../lib/api.js";
import { div, el, fill, go, muted, route } from "../lib/dom.js";
import { count, moment, value } from "../lib/format.js";
import { liveList } from "../lib/live-list.js";
import {
  badge,
  button,
  card,
  dangerButton,
  heading,
  link,
  paged,
  prose,
  table,
} from "../lib/widgets.js";

const LIST = "v1/schedules?limit=50";

/** @type {Partial<Record<Run["status"], Tone>>} */
const TONES = { running: "info", succeeded: "good", failed: "bad" };

const STEPS = {
  start: "starting",
  import: "importing",
  train: "training",
  score: "scoring",
  prune: "pruning",
};

/** @param {string} name @param {string[]} more */
export const scheduleRoute = (name, ...more) => route("automation", "schedules", name, ...more);

/** @param {Run} run */
const status = (run) =>
  badge(run.status === "running" ? STEPS[run.step] : run.status, TONES[run.status]);

/** @param {Schedule} schedule */
const nextRun = ({ paused, next_run_at: next }) =>
  paused ? badge("paused", "caution") : next ? moment(next) : "never";

export async function schedulesCard() {
  /** @type {Page<Schedule>} */
  const page = await get(LIST);
  /** @param {Schedule[]} schedules */
  const list = (schedules) =>
    table(
      [
        { title: "Name", cell: ({ name }) => link(scheduleRoute(name), name) },
        { title: "When", kind: "minor", cell: when },
        { title: "Next run, on your clock", cell: nextRun },
        { title: "Last run", cell: ({ last_run: run }) => (run ? status(run) : "–") },
      ],
      schedules,
      Infinity,
    );
  return card("Schedules", page.items.length > 0 ? paged(LIST, page, list) : muted("None yet."));
}

/** @param {Schedule} schedule */
const when = ({ cron, timezone }) => [el("code", {}, cron), ` ${timezone}`];

/** @param {string} name @param {AbortSignal} left */
export async function schedulePage(name, left) {
  const address = path`v1/schedules/${name}`;
  /** @type {Schedule} */
  const schedule = await get(address);
  const next = el("span", {}, nextRun(schedule));
  const runs = await liveList(`${address}/runs?limit=25`, left, runTable, async () =>
    fill(next, nextRun(await get(address))),
  );
  const mayControl = may("admin") || !(schedule.prune || schedule.job?.promote);
  return [
    heading(name, when(schedule), mayControl && actions(schedule, address)),
    card("Steps", steps(schedule), el("p", {}, "Next run, on your clock: ", next)),
    card("Runs", runs),
  ];
}

/** @param {Schedule} schedule @param {string} address */
function actions({ name, paused }, address) {
  /** @param {string} verb @param {string} done */
  const ask = (verb, done) => async () => {
    await post(`${address}/${verb}`);
    go(undefined, done);
  };
  const warning = {
    question: `Delete the schedule ${name}?`,
    consequence: "Its history goes, and a run under way stops. Its datasets and versions stay.",
  };
  async function destroy() {
    await remove(address);
    go(route("automation"), `The schedule ${name} was deleted.`);
  }
  return [
    button("Run now", ask("run", "A run was started."), "primary"),
    paused
      ? button("Resume", ask("resume", "The schedule was resumed."))
      : button("Pause", ask("pause", "The schedule was paused.")),
    link(scheduleRoute(name, "change"), "Change", "button"),
    dangerButton("Delete", warning, destroy),
  ];
}

/** @param {Schedule} schedule */
function steps({ name, import: from, job, score, prune }) {
  const { promote, ...settings } = job ?? {};
  const promotion =
    promote === "if_better"
      ? "It becomes the default if it is better."
      : promote
        ? "It always becomes the default."
        : "The default stays as it is.";
  const kept = [
    prune?.keep_versions && count(prune.keep_versions, "version"),
    prune?.keep_datasets && count(prune.keep_datasets, "dataset"),
  ].filter(Boolean);
  const all = [
    from && [
      `Import ${from.source ? `from ${from.source} ` : ""}as ${from.name ?? from.extends ?? name}`,
      from.extends ? `, after the rows of ${from.extends}:` : ":",
      el(
        "pre",
        { tabindex: 0 },
        from.query ?? from.path ?? from.url ?? `The kept rows of ${from.model}`,
      ),
    ],
    job && `Train a version: ${value(settings)}. ${promotion}`,
    score && `Predict the imported rows with ${score.model ?? "the default version"}.`,
    kept.length > 0 && `Delete what older runs made, but for the newest ${kept.join(" and ")}.`,
  ];
  return el(
    "ol",
    {},
    all.map((step) => step && el("li", {}, step)),
  );
}

/** @param {Run[]} runs */
const runTable = (runs) =>
  table(
    [
      {
        title: "Started",
        cell: (run) => [
          moment(run.created_at),
          !run.due_at && el("small", { class: "muted" }, "on request"),
        ],
      },
      { title: "Status", cell: status },
      { title: "Outcome", kind: "prose", cell: outcome },
    ],
    runs,
    Infinity,
  );

/** @param {Run} run */
function outcome({ step, dataset, model, scores, jobs, promoted, promotion, pruned, error }) {
  const version = model && `${model.name}@${model.version}`;
  const links = [
    dataset && link(route("datasets", dataset), "Imported rows"),
    version && link(route("models", version), version),
    !model && step === "train" && jobs.length > (dataset ? 1 : 0) && trainingJob(jobs),
    promoted && badge("promoted", "good"),
    scores && link(route("datasets", scores), "Predictions"),
  ].filter(Boolean);
  return [
    links.length > 0 &&
      div(
        "row",
        links.flatMap((one, place) => [place > 0 && "·", one]),
      ),
    promotion && muted(prose(promotion)),
    pruned.length > 0 && muted(`It deleted ${count(pruned.length, "old item")}.`),
    error && el("p", {}, `While ${STEPS[step]}: `, prose(error.detail)),
  ];
}

/** @param {string[]} jobs */
const trainingJob = (jobs) => link(route("jobs", jobs[jobs.length - 1]), "Training job");
