// Making a schedule, and changing one. What the form has no field for stays as it is.

import { Problem, get, may, path, post, put } from "../lib/api.js";
import { div, el, go } from "../lib/dom.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import { card, heading } from "../lib/widgets.js";
import { scheduleRoute } from "./schedules.js";
import { listSources, originFields } from "./sources.js";

/** @type {Choice[]} */
const OTHER_ORIGINS = [
  ["url:", "a URL"],
  ["model:", "a model's kept rows, with their outcomes"],
  ["none:", "none: train on a stored dataset"],
];

/** @type {Choice[]} */
const PROMOTIONS = [
  ["if_better", "if it is better"],
  ["true", "always"],
  ["false", "never"],
];

/** @param {HTMLInputElement} input */
const typed = (input) => input.value.trim() || undefined;

/** @param {Content[]} fields */
const side = (...fields) => div("fields roomy", fields);

/**
 * Shows `content` only while `isWanted`, which is asked again whenever `control` changes.
 * @param {HTMLElement} control
 * @param {() => boolean} isWanted
 * @param {Content[]} content
 */
function onlyIf(control, isWanted, ...content) {
  const part = div("stack", content);
  const follow = () => (part.hidden = !isWanted());
  control.addEventListener("change", follow);
  follow();
  return part;
}

/** @param {string} [existing] The name of the schedule to change. */
export async function scheduleForm(existing) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  /** @type {Schedule} */
  const given = existing
    ? await get(path`v1/schedules/${existing}`)
    : { name: "", cron: "0 3 * * MON", timezone, import: {}, job: {} };
  const [name, cron] = [textInput(given.name, "weekly-price"), textInput(given.cron)];
  const zone = select(["UTC", ...Intl.supportedValuesOf("timeZone")], given.timezone);
  name.readOnly = Boolean(existing);
  const importing = importFields(await listSources(), given);
  const training = trainingFields(given, !existing, importing);
  const afterwards = laterFields(given);

  async function submit() {
    const schedule = {
      name: name.value.trim(),
      cron: cron.value,
      timezone: zone.value,
      import: importing.read(),
      job: training.read(),
      ...afterwards.read(),
    };
    if (!schedule.name) throw new Problem({ field: "name", detail: "Give the schedule a name." });
    await (existing
      ? put(path`v1/schedules/${existing}`, schedule)
      : post("v1/schedules", schedule));
    go(scheduleRoute(schedule.name), "The schedule was saved. Run it now to see that it works.");
  }
  const timing = side(
    field("name", "Name", name),
    field("cron", "When", cron, "Minute, hour, day, month, weekday. 0 3 * * MON is Mondays at 3."),
    field("timezone", "Time zone", zone),
  );
  return [
    heading(existing ? `Change ${existing}` : "New schedule"),
    form(
      "Save the schedule",
      submit,
      card("Timing", timing),
      card("Import", importing.content),
      card("Train", training.content),
      card("Afterwards", afterwards.content),
    ),
  ];
}

/** @param {Source[]} sources @param {Schedule} schedule */
function importFields(sources, { import: given }) {
  const options = { prefix: "import.", others: OTHER_ORIGINS };
  const origin = originFields(sources, given ?? { source: "none:" }, options);
  const name = textInput(given?.name ?? given?.extends);
  const key = textInput(given?.key);
  const adding = checkbox("Add the rows to those of earlier runs", Boolean(given?.extends));
  const isOn = () => origin.source.value !== "none:";
  const content = [
    side(origin.choice),
    origin.detail,
    onlyIf(
      origin.source,
      isOn,
      side(field("import.name", "Dataset name", name, "By default the schedule's")),
      adding.element,
      onlyIf(
        adding.box,
        () => adding.box.checked,
        side(field("import.key", "Key column", key, "A new row replaces the one with its key")),
      ),
    ),
  ];
  function read() {
    const from = origin.read();
    if (!from) return undefined;
    if (adding.box.checked && !typed(name))
      throw new Problem({ field: "import.name", detail: "Name the dataset that grows." });
    const base = given?.name && given.extends !== given.name ? given.extends : undefined;
    const growth = adding.box.checked && { extends: base ?? typed(name), key: typed(key) };
    return { options: given?.options, ...from, name: typed(name), ...growth };
  }
  return { content, read, control: origin.source, isOn };
}

/**
 * @param {Schedule} schedule
 * @param {boolean} isNew
 * @param {ReturnType<typeof importFields>} importing
 */
function trainingFields({ job: given }, isNew, importing) {
  const { dataset, target, model, promote = false, ...rest } = given ?? {};
  const [datasetName, targetName, modelName] = [dataset, target, model].map((name) =>
    textInput(String(name ?? "")),
  );
  const isOn = checkbox("Train a new version", Boolean(given));
  const promotion = may("admin")
    ? select(PROMOTIONS, isNew ? "if_better" : String(promote ?? false))
    : select(PROMOTIONS.slice(-1));
  const more = el("textarea", { rows: 2, spellcheck: "false" });
  more.value = Object.keys(rest).length > 0 ? JSON.stringify(rest) : "";
  const hint = 'Any fields of a job as JSON, such as {"exclude": ["phone"], "effort": "quick"}';
  const content = [
    isOn.element,
    onlyIf(
      isOn.box,
      () => isOn.box.checked,
      onlyIf(
        importing.control,
        () => Boolean(dataset) || !importing.isOn(),
        side(field("job.dataset", "Dataset to train on", datasetName)),
      ),
      side(
        field("job.target", "Column to predict", targetName),
        field("job.model", "Model name", modelName, "What your app calls"),
        field("job.promote", "Make it the default", promotion, "Only an admin key may"),
      ),
      field("job", "More settings", more, hint),
    ),
  ];
  function read() {
    if (!isOn.box.checked) return undefined;
    const job = {
      dataset: dataset || !importing.isOn() ? typed(datasetName) : undefined,
      target: typed(targetName),
      model: typed(modelName),
      promote: promotion.value === "if_better" ? "if_better" : promotion.value === "true",
      ...settingsIn(more.value),
    };
    if (!job.target && !("algorithm" in job || "task" in job))
      throw new Problem({ field: "job.target", detail: "Say which column to predict." });
    return job;
  }
  return { content, read };
}

/** @param {string} text @returns {object} */
function settingsIn(text) {
  try {
    const settings = JSON.parse(text.trim() || "{}");
    if (settings?.constructor === Object) return settings;
  } catch {
    // The refusal below covers this too.
  }
  throw new Problem({ field: "job", detail: "These settings are not a JSON object." });
}

/** @param {Schedule} schedule */
function laterFields({ score, prune }) {
  const scoring = checkbox("Predict the imported rows into a dataset", Boolean(score));
  const [model, name] = [textInput(score?.model), textInput(score?.name)];
  const [versions, datasets] = [prune?.keep_versions, prune?.keep_datasets].map((kept) =>
    textInput(String(kept ?? ""), "all"),
  );
  const content = [
    scoring.element,
    onlyIf(
      scoring.box,
      () => scoring.box.checked,
      side(
        field("score.model", "Model to predict with", model, "By default the trained one"),
        field("score.name", "Name of the predictions", name, "By default DATASET-scored"),
      ),
    ),
    may("admin") &&
      side(
        field("prune.keep_versions", "Versions to keep", versions, "Those with an alias stay too"),
        field("prune.keep_datasets", "Datasets to keep", datasets, "Of those that its runs made"),
      ),
  ];
  /** What is no number goes as it is, for the server to refuse. @param {HTMLInputElement} input */
  const amount = (input) => (/^\d+$/.test(input.value.trim()) ? Number(input.value) : typed(input));
  const read = () => ({
    score: scoring.box.checked ? { ...score, model: typed(model), name: typed(name) } : undefined,
    prune: (typed(versions) || typed(datasets)) && {
      keep_versions: amount(versions),
      keep_datasets: amount(datasets),
    },
  });
  return { content, read };
}
