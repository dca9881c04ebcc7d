// The part of the training form that picks the columns to learn from, and their types.

import { div, el } from "../lib/dom.js";
import { checkbox, select } from "../lib/forms.js";
import { button } from "../lib/widgets.js";

/**
 * @param {Column[]} columns
 * @param {Partial<JobRequest>} preset
 * @param {Keep} kept
 */
export function columnChoices(columns, { features, exclude = [], types = {} }, kept) {
  const stated = new Map(Object.entries(types));
  const choices = columns.map((column) => {
    const wanted =
      (features?.includes(column.name) ?? !column.unused) && !exclude.includes(column.name);
    const { box, element: label } = checkbox(column.name, wanted);
    const type = select(
      ["number", "category", "text", "datetime"],
      stated.get(column.name) ?? column.type,
    );
    type.ariaLabel = `Learn from ${column.name} as`;
    const error = el("small", { class: "error", role: "alert" });
    Object.assign(type.dataset, { field: `types.${column.name}`, label: type.ariaLabel });
    kept(`use ${column.name}`, box);
    kept(`type ${column.name}`, type);
    return { column, box, type, element: div("choice", label, type, error) };
  });
  /** @param {boolean} checked */
  const setAll = (checked) => () =>
    choices.forEach(({ box }) => box.checked !== checked && box.click());
  const shortcuts = div(
    "row",
    button("All", setAll(true), "small"),
    button("None", setAll(false), "small"),
  );
  return {
    element: div(
      "stack",
      el("h3", {}, "Columns to learn from"),
      div(
        "choices",
        choices.map(({ element }) => element),
      ),
      shortcuts,
    ),
    /** @param {string[]} taken The columns that have another role. */
    hide: (taken) =>
      choices.forEach(({ column, element }) => (element.hidden = taken.includes(column.name))),
    /** @param {JobRequest} request */
    addTo(request) {
      const offered = choices.filter(({ element }) => !element.hidden);
      const used = offered.filter(({ box }) => box.checked);
      const dropped = offered.filter(({ box, column }) => !box.checked && !column.unused);
      // Naming every feature would also name a column of weights or groups, so it is the last resort.
      if (used.some(({ column }) => column.unused))
        request.features = used.map(({ column }) => column.name);
      else if (dropped.length > 0) request.exclude = dropped.map(({ column }) => column.name);
      const changed = choices.filter(({ column, type }) => type.value !== column.type);
      const entries = changed.map(({ column, type }) => [column.name, type.value]);
      if (entries.length > 0) request.types = Object.fromEntries(entries);
    },
  };
}
