// The parts that pages are put together from.

import { get } from "./api.js";
import { div, el, fill, focus, muted } from "./dom.js";
import { tally } from "./format.js";
import { keepNames, reworded } from "./wording.js";

/** Longer tables and lists of notes are folded. */
const SHOWN_ROWS = 25;
const SHOWN_NOTES = 3;

/** @param {Content} title @param {Content} [about] @param {Content[]} actions */
export const heading = (title, about, ...actions) =>
  div("row apart", div("", el("h1", {}, title), about && muted(about)), div("row", actions));

/** @param {string} title @param {Content[]} content */
export const card = (title, ...content) =>
  el("section", { class: "card" }, el("h2", {}, title), content);

/** @param {string} title @param {Content[]} content */
export const folded = (title, ...content) =>
  el("details", {}, el("summary", {}, title), div("stack", content));

/** @param {string} text @param {Tone} [tone] */
export const badge = (text, tone) => el("span", { class: `badge ${tone ?? ""}` }, text);

/** @param {string} href @param {Content} text */
export const link = (href, text, classes = "") => el("a", { href, class: classes }, text);

/** A message of the server's, in the pages' words. @param {string} message */
export const prose = (message) =>
  reworded(message).map(({ text, kind }) =>
    kind === "plain" ? text : el(kind === "name" ? "code" : "em", {}, text),
  );

/** @param {Tone} tone @param {string} message @param {Content[]} more */
export const notice = (tone, message, ...more) =>
  el(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" && "alert" },
    el("p", {}, prose(message)),
    more,
  );

/** @param {unknown} error */
export const failure = (error) =>
  notice("bad", error instanceof Error ? error.message : `${error}`);

/**
 * @param {Warning[]} [warnings]
 * @param {(warning: Warning) => Content} [remedy] What follows each.
 * @returns {Content}
 */
export function notes(warnings = [], remedy) {
  keepNames(warnings.map(({ column }) => column));
  /** @param {Warning[]} some */
  const list = (some) =>
    some.length > 0 &&
    el(
      "ul",
      { class: "notes" },
      some.map((warning) => el("li", {}, prose(warning.message), " ", remedy?.(warning))),
    );
  const rest = warnings.slice(SHOWN_NOTES);
  return [
    list(warnings.slice(0, SHOWN_NOTES)),
    rest.length > 0 && folded(`${rest.length} more`, list(rest)),
  ];
}

/** @param {[string, Content][]} entries */
export const facts = (entries, classes = "facts") =>
  el(
    "dl",
    { class: classes },
    entries.map(([name, value]) => {
      const isLong = typeof value === "string" && value.length > 40;
      return div(isLong ? "long" : "", el("dt", {}, name), el("dd", {}, value));
    }),
  );

/** The head of a prediction. @param {Content} name @param {Content} text */
export const shownValue = (name, text) => div("", muted(name), el("p", { class: "answer" }, text));

/**
 * Runs `work` unless the control is still at it. The control stays focusable, as a disabled one
 * would not.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 * @param {(error: unknown) => void} report
 */
export async function whileBusy(control, work, report) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    report(error);
  } finally {
    control.ariaDisabled = null;
  }
}

/**
 * A button whose failure is shown in a dialog.
 * @param {Content} label
 * @param {() => unknown} action
 */
export function button(label, action, classes = "") {
  const control = el("button", { type: "button", class: classes }, label);
  control.onclick = () =>
    whileBusy(control, action, (error) => ask("That did not work", failure(error)));
  return control;
}

/**
 * A button that asks before it does what cannot be undone.
 * @param {string} label
 * @param {{question: string, consequence: string}} warning
 * @param {() => unknown} action
 */
export function dangerButton(label, { question, consequence }, action, classes = "") {
  /** @type {[string, string][]} */
  const answers = [
    ["Keep it", ""],
    [label, "danger"],
  ];
  const guarded = async () => (await ask(question, muted(consequence), answers)) === 1 && action();
  return button(label, guarded, `danger ${classes}`);
}

/**
 * @param {string} title
 * @param {Content} content
 * @param {[string, string][]} answers Each button's label and classes. Escape gives the first.
 * @returns {Promise<number>} The place of the answer.
 */
export function ask(title, content, answers = [["Close", ""]]) {
  const buttons = answers.map(([label, classes], value) =>
    el("button", { value, class: classes }, label),
  );
  const form = el(
    "form",
    { method: "dialog", class: "card" },
    el("h2", {}, title),
    content,
    div("row", buttons),
  );
  const dialog = el("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(Number(dialog.returnValue));
    };
  });
}

/** Text to paste elsewhere. @param {string} text @param {Content[]} actions */
export function copyable(text, ...actions) {
  const block = el("pre", { tabindex: 0 }, text);
  const copy = button(
    "Copy",
    async () => {
      getSelection()?.selectAllChildren(block);
      // Only pages on localhost or HTTPS have a clipboard.
      if (isSecureContext) await navigator.clipboard.writeText(text);
      copy.textContent = isSecureContext ? "Copied" : "Selected: now copy it";
    },
    "small",
  );
  return [block, div("row", copy, actions)];
}

/**
 * @template Row
 * @param {TableColumn<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows, shown = SHOWN_ROWS) {
  const head = columns.map(({ title, kind }) => el("th", { scope: "col", class: kind }, title));
  /** @param {Row} row */
  const line = (row) =>
    el(
      "tr",
      {},
      columns.map(({ cell, kind }) => {
        const content = cell(row);
        const mayBeCut = typeof content === "string" && content.length > 24;
        return el("td", { class: kind, title: mayBeCut && content }, content);
      }),
    );
  const body = el("tbody", {}, rows.slice(0, shown).map(line));
  const grid = div("scroller", el("table", {}, el("thead", {}, el("tr", {}, head)), body));
  const more = div(
    "row",
    button(
      `Show all ${tally(rows.length)}`,
      () => {
        focus(fill(body, rows.map(line)).rows[shown]);
        more.remove();
      },
      "small",
    ),
  );
  return div("stack", grid, rows.length > shown && more);
}

/**
 * A list of the API that grows page by page.
 * @template Item
 * @param {string} address Ends in a query, such as `?limit=50`.
 * @param {Page<Item>} first
 * @param {(items: Item[]) => Content} show
 */
export function paged(address, first, show) {
  const holder = div("stack");
  let { items, next_cursor: cursor } = first;
  const more = div(
    "row",
    button(
      "Show more",
      async () => {
        /** @type {Page<Item>} */
        const page = await get(`${address}&cursor=${encodeURIComponent(cursor ?? "")}`);
        const known = holder.querySelector("tbody")?.rows.length ?? 0;
        [items, cursor] = [items.concat(page.items), page.next_cursor];
        draw();
        focus(holder.querySelector("tbody")?.rows[known] ?? holder);
      },
      "small",
    ),
  );
  const draw = () => {
    fill(holder, show(items));
    more.hidden = !cursor;
  };
  draw();
  return [holder, more];
}

/**
 * Labelled bars from one line. Negative ones go to its left, in another colour.
 * @param {[string, number][]} entries
 * @param {(value: number) => string} show
 * @param {number} [full] The value of a bar of full length; by default the largest.
 */
export function bars(entries, show, full = 0) {
  const values = entries.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(full, ...values)];
  /** @param {number} length */
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  return div(
    "bars",
    entries.map(([name, value]) => {
      const bar = div(value < 0 ? "bar negative" : "bar");
      Object.assign(bar.style, {
        width: share(Math.abs(value)),
        marginLeft: share(Math.min(value, 0) - low),
      });
      return [el("span", {}, name), bar, el("span", { class: "number" }, show(value))];
    }),
  );
}
