// Which way each column acts: a sentence for each, and the curve of the one that is chosen.

import { get } from "../lib/api.js";
import { div, el, fill } from "../lib/dom.js";
import { plot } from "../lib/gallery.js";
import { button, card, failure, prose, table } from "../lib/widgets.js";

const SHOWN_COLUMNS = 6;

/** @param {string} owner The model's address. @param {AbortSignal} left */
export function effectsSection(owner, left) {
  const element = div("halves effects");
  const holder = div("stack beside");
  /** @type {Map<string, HTMLElement>} */
  const choices = new Map();

  /** @param {string} column */
  function show(column) {
    for (const [name, control] of choices) control.ariaPressed = String(name === column);
    const curve = plot(owner, { name: "effect", title: `Effect of ${column}` }, left, { column });
    return fill(holder, curve.element);
  }

  async function load() {
    /** @type {{items: Effect[]}} */
    const { items } = await get(`${owner}/effects`);
    for (const { column } of items)
      choices.set(
        column,
        button(column, () => show(column).scrollIntoView({ block: "nearest" }), "small"),
      );
    /** @type {TableColumn<Effect>[]} */
    const columns = [
      { title: "Column", cell: ({ column }) => choices.get(column) },
      { title: "Effect", kind: "prose", cell: ({ summary }) => el("span", {}, prose(summary)) },
    ];
    fill(element, card("Which way each column acts", table(columns, items, SHOWN_COLUMNS)), holder);
    show(items[0].column);
  }
  load().catch((error) => fill(element, failure(error)));
  return element;
}
