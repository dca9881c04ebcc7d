// Fields and forms that show the server's refusal beside the field that caused it.

import { Problem, get } from "./api.js";
import { div, el, fill } from "./dom.js";
import { button, failure, prose, whileBusy } from "./widgets.js";
import { keepNames } from "./wording.js";

/** @type {Choice[]} */
export const YES_OR_NO = [
  ["true", "yes"],
  ["false", "no"],
];

let fieldCount = 0;

/**
 * @param {string} name What a problem's `field` or `column` calls it.
 * @param {string} label
 * @param {HTMLElement} content A control, or an element that starts with one.
 * @param {string} [hint]
 */
export function field(name, label, content, hint) {
  const control = content.querySelector("select") ?? content;
  const id = `field-${++fieldCount}`;
  control.id = id;
  Object.assign(control.dataset, { field: name, label });
  control.setAttribute("aria-describedby", `${id}-error ${id}-hint`);
  return div(
    "field",
    el("label", { for: id }, label),
    content,
    el("small", { id: `${id}-error`, class: "error", role: "alert" }),
    hint && el("small", { id: `${id}-hint`, class: "muted" }, hint),
  );
}

export const textInput = (value = "", placeholder = "") =>
  el("input", {
    type: "text",
    value,
    placeholder,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
  });

/** A field for a dataset's name, which suggests the recent ones once it has the focus. */
export function datasetInput(value = "") {
  const input = textInput(value);
  async function suggest() {
    /** @type {Page<Dataset>} */
    const { items } = await get("v1/datasets?limit=50").catch(() => ({ items: [] }));
    const names = [...new Set(items.map(({ name }) => name))];
    input.after(
      el(
        "datalist",
        { id: `${input.id}-names` },
        names.map((value) => el("option", { value })),
      ),
    );
    input.setAttribute("list", `${input.id}-names`);
  }
  input.addEventListener("focus", suggest, { once: true });
  return input;
}

/**
 * A `value` that is not among the options is added to them.
 * @param {Choice[]} options
 * @param {string} [value]
 */
export function select(options, value) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (value && !pairs.some(([key]) => key === value)) pairs.push([value, value]);
  return el(
    "select",
    {},
    pairs.map(([key, label]) => el("option", { value: key, selected: key === value }, label)),
  );
}

/**
 * A list from which several options are picked, one after another.
 * @param {string[]} options
 * @param {{value: string} & EventTarget} store Holds the picked ones as JSON, or nothing if there are none.
 * @param {string} unset What the list says while none is picked.
 */
export function severalOf(options, store, unset) {
  const [list, picked] = [select([]), div("row picked")];
  /** @returns {string[]} */
  const read = () => JSON.parse(store.value || "[]");
  /** @param {string[]} names */
  function set(names) {
    store.value = names.length > 0 ? JSON.stringify(names) : "";
    store.dispatchEvent(new Event("input"));
    draw();
  }
  /** @param {string} name */
  function remover(name) {
    const drop = () => {
      set(read().filter((other) => other !== name));
      list.dispatchEvent(new Event("change", { bubbles: true }));
      list.focus();
    };
    return Object.assign(button(`${name} ×`, drop, "small"), { ariaLabel: `Remove ${name}` });
  }
  function draw() {
    const names = read();
    const rest = options.filter((name) => !names.includes(name));
    fill(list, [...select([["", names.length > 0 ? "Add another…" : unset], ...rest], "").options]);
    fill(picked, names.map(remover));
  }
  list.onchange = () => list.value && set([...read(), list.value]);
  draw();
  return div("several", list, picked);
}

/** @param {Content} label */
export function checkbox(label, checked = false) {
  const box = el("input", { type: "checkbox", checked });
  return { box, element: el("label", { class: "check" }, box, el("span", {}, label)) };
}

export const progressBar = () => el("progress", { hidden: true, "aria-label": "Upload" });

/** The chosen files; there must be some. @param {HTMLInputElement} input */
export function chosenFiles(input) {
  if (input.files?.length) return [...input.files];
  throw new Problem({ detail: "Choose a file first.", field: input.dataset.field });
}

/**
 * @param {string} label Of the button that submits it.
 * @param {() => unknown} submit
 * @param {Content[]} content
 */
export function form(label, submit, ...content) {
  const general = div("stack problem");
  const send = el("button", { class: "primary" }, label);
  const element = el(
    "form",
    { class: "stack", novalidate: true },
    content,
    general,
    div("row", send),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    fill(general);
    for (const control of controls(element)) mark(control, "");
    whileBusy(send, submit, (error) => showProblem(element, error));
  };
  return element;
}

/**
 * Shows an error beside the field that caused it, or else above the form's button.
 * @param {HTMLFormElement} element
 * @param {unknown} error
 */
export function showProblem(element, error) {
  const problem = error instanceof Problem ? error.body : undefined;
  const control = problem && blamed(element, problem);
  keepNames([problem?.column]);
  if (!control)
    return void fill(
      /** @type {HTMLElement} */ (element.querySelector(".problem")),
      failure(error),
    );
  // Beside its field, a setting goes by its label and not by its name in the API.
  const { field: name, label = "" } = control.dataset;
  const isOwn = name !== label && problem.detail.startsWith(`\`${name}\``);
  mark(control, isOwn ? label + problem.detail.slice(`\`${name}\``.length) : problem.detail);
  // A browser does not tell of a file that is chosen twice in a row.
  if (problem.code === "stale_file") Object.assign(control, { value: "" });
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

/** @param {HTMLFormElement} element @returns {HTMLElement[]} */
const controls = (element) =>
  [...element.querySelectorAll("[data-field]")].filter((control) => control instanceof HTMLElement);

/** @param {HTMLElement} control @param {string} message Empty to clear it. */
function mark(control, message) {
  control.ariaInvalid = message ? "true" : null;
  const place = control.closest(".field, .choice")?.querySelector(".error");
  if (place instanceof HTMLElement) fill(place, message && prose(message));
}

/**
 * @param {HTMLFormElement} element
 * @param {ProblemBody} problem
 */
function blamed(element, problem) {
  // Values to search are typed into the field of their parameter.
  const searched = problem.field?.replace(/^search\./, "");
  const names = [problem.field, searched, `params.${searched}`, problem.column];
  /** Whether one is the other, or a part of it. @param {string} part @param {string} whole */
  const isIn = (part, whole) =>
    part === whole || [".", "["].some((mark) => part.startsWith(whole + mark));
  return controls(element).find(
    ({ dataset: { field = "" } }) =>
      names.some((name) => name && isIn(name, field)) || isIn(field, problem.field ?? ""),
  );
}
