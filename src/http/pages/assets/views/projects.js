// Choosing, making and deleting projects, the log of changes, and a key's place among them.

import { Problem, caller, get, path, post, remove } from "../lib/api.js";
import { div, el, go, muted, route } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { field, form, select, textInput } from "../lib/forms.js";
import { chooseProject, offerProjects, project, projects } from "../lib/project.js";
import { badge, button, card, dangerButton, heading, paged, table } from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";

const [LIST, CHANGES] = ["v1/projects?limit=100", "v1/changes?limit=50"];

/** An item's page would mean nothing in another project, so this goes to its list. @param {string} name */
function open(name, section = location.hash.split(/[/?]/)[1] ?? "") {
  chooseProject(name);
  go(route(section));
}

/** For the top of every page. A server with one project shows nothing of them. */
export function projectChooser() {
  if (caller.project) return caller.project !== "default" && badge(caller.project, "info");
  if (projects.length < 2) return false;
  const chooser = select(projects.toSorted(), project ?? "default");
  chooser.onchange = () => open(chooser.value);
  return Object.assign(chooser, { ariaLabel: "Current project" });
}

/** @type {View} */
export async function projectsPage() {
  /** @type {[Page<ProjectEntry>, Page<Change>]} */
  const [listed, changes] = await Promise.all([get(LIST), get(CHANGES)]);
  const about = caller.project
    ? `This key belongs to ${caller.project}, and sees nothing of other projects.`
    : "Each has its own datasets, jobs, models and keys, and sees nothing of the others.";
  return [
    heading("Projects", about),
    !caller.project && [div("card", paged(LIST, listed, list)), card("New project", newProject())],
    card(
      "Changes",
      changes.items.length > 0 ? paged(CHANGES, changes, log) : muted("Nothing has changed yet."),
    ),
  ];
}

/** @param {ProjectEntry[]} entries */
const list = (entries) =>
  table(
    [
      {
        title: "Name",
        cell: ({ name }) =>
          div("row", name, name === (project ?? "default") && badge("current", "info")),
      },
      { title: "Made", kind: "minor", cell: ({ created_at: time }) => (time ? moment(time) : "–") },
      { title: el("span", { class: "unseen" }, "Actions"), kind: "number", cell: actions },
    ],
    entries,
    Infinity,
  );

/** @param {ProjectEntry} entry */
function actions({ name }) {
  const warning = {
    question: `Delete the project ${name}?`,
    consequence: "Only an empty project can be deleted. Its finished jobs go with it.",
  };
  async function erase() {
    keepNames([name]);
    await remove(path`v1/projects/${name}`);
    go(undefined, `The project ${name} was deleted.`);
  }
  return [
    name !== "default" && [dangerButton("Delete", warning, erase, "small"), " "],
    button("Open", () => open(name, "datasets"), "small"),
  ];
}

function newProject() {
  const name = textInput();
  async function submit() {
    const wanted = name.value.trim();
    if (!wanted) throw new Problem({ field: "name", detail: "Give the project a name." });
    keepNames([wanted]);
    await post("v1/projects", { name: wanted });
    go(undefined, `The project ${wanted} was made. Open it, or make a key for it under Keys.`);
  }
  return form("Make a project", submit, div("fields roomy", field("name", "Name", name)));
}

/** @param {Change[]} changes */
const log = (changes) =>
  table(
    [
      { title: "When", cell: ({ created_at }) => moment(created_at) },
      { title: "What", cell: ({ action }) => action.replace(".", " ") },
      { title: "Of", cell: ({ subject }) => subject },
      { title: "Project", kind: "minor", cell: (change) => change.project ?? "–" },
      {
        title: "By",
        cell: ({ key_id: id, key_name: name }) =>
          id?.startsWith("key_") ? `${name} (…${id.slice(-6)})` : (id ?? "–"),
      },
    ],
    changes,
    Infinity,
  );

/**
 * The fields that say how far a new key reaches, and what they add to its request.
 * @param {HTMLSelectElement} scope
 */
export function keyReach(scope) {
  const models = textInput("", "all");
  const owner = select([["", "all projects"], ...projects.toSorted()], project ?? "default");
  const fields = [
    field("project", "Project", owner),
    field("models", "Models", models, "The only ones that it may call, with commas between them"),
  ];
  function adapt() {
    // The first key has to be able to make all others.
    fields[0].hidden = projects.length < 2 || caller.open;
    fields[1].hidden = scope.value !== "predict";
    owner.options[0].disabled = scope.value !== "admin" || project !== undefined;
    if (owner.selectedOptions[0].disabled) owner.value = project ?? "default";
  }
  scope.addEventListener("change", adapt);
  adapt();
  function request() {
    // Made within the chosen project, that first key would belong to it.
    if (caller.open) offerProjects([]);
    const names = models.value.split(/[\s,]+/).filter(Boolean);
    return {
      project: fields[0].hidden ? undefined : owner.value || undefined,
      models: fields[1].hidden || names.length === 0 ? undefined : names,
    };
  }
  return { fields, adapt, request };
}

/** What follows a key's scope in a list. @param {Key} key */
export const reachOf = (key) =>
  [
    projects.length > 1 && (key.project ? `in ${key.project}` : "in all projects"),
    key.models && `only ${key.models.join(", ")}`,
  ].map((words) => words && [" ", el("small", { class: "muted" }, words)]);
