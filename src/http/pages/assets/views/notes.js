// Notes and tags: showing and changing a version's, and filtering lists by them.

import { modelPath, put } from "../lib/api.js";
import { div, el, go, route } from "../lib/dom.js";
import { field, form, select, textInput } from "../lib/forms.js";
import { folded, link } from "../lib/widgets.js";
import { TASKS } from "../tasks/index.js";

const FILTERS = ["q", "tag", "task"];

/** The filters in a page's address, as the end of a list's query. @param {URLSearchParams} query */
export const filterQuery = (query) =>
  FILTERS.filter((name) => query.get(name))
    .map((name) => `&${name}=${encodeURIComponent(query.get(name) ?? "")}`)
    .join("");

/** @param {string} section @param {URLSearchParams} query */
export function filterForm(section, query) {
  const given = (/** @type {string} */ name) => query.get(name) ?? "";
  const tasks = TASKS.flatMap(({ names }) => names);
  const controls = [
    textInput(given("q")),
    textInput(given("tag")),
    select([["", "any"], ...tasks], given("task")),
  ];
  function submit() {
    const typed = FILTERS.map((name, at) => [name, controls[at].value.trim()]);
    go(`${route(section)}?${new URLSearchParams(typed.filter(([, text]) => text))}`);
  }
  const labels = ["Words in the name or notes", "With the tag", "For the task"];
  const fields = FILTERS.map((name, at) => field(name, labels[at], controls[at]));
  const element = folded("Filter", form("Apply", submit, div("fields", fields)));
  element.open = filterQuery(query) !== "";
  return element;
}

/** Each leads to the list of all that have it. @param {string} section @param {string[]} [tags] */
export const tagLinks = (section, tags = []) =>
  tags.map((tag) => [" ", link(`${route(section)}?${new URLSearchParams({ tag })}`, tag, "badge")]);

/** A version's notes, and the form that changes them. @param {Model} model */
export function versionNotes(model) {
  const [text, tags] = [
    el("textarea", { rows: 3 }, model.notes),
    textInput(model.tags?.join(", ")),
  ];
  async function submit() {
    const listed = tags.value.split(",").map((tag) => tag.trim());
    await put(`${modelPath(model)}/notes`, { notes: text.value, tags: listed.filter(Boolean) });
    go(undefined, "The notes were saved.");
  }
  const fields = [
    field("notes", "Notes", text),
    field("tags", "Tags", tags, "With commas between them"),
  ];
  return div(
    "stack",
    model.notes?.split("\n").map((line) => line && el("p", {}, line)),
    model.tags && div("row", tagLinks("models", model.tags)),
    folded("Change this version's notes and tags", form("Save", submit, fields)),
  );
}
