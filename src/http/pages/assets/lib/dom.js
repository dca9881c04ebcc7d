// Building elements. Strings only ever become text nodes, so users' text cannot become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {Content[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * Replaces an element's children. `false`, `null` and `undefined` stand for nothing. If that takes
 * away the control in focus, the element takes the focus, so a keyboard keeps its place.
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {Content[]} children
 */
export function fill(parent, ...children) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const hadFocus = focused !== parent && parent.contains(focused);
  const fragment = document.createDocumentFragment();
  /** @param {Content} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) fragment.append(child);
  };
  add(children);
  parent.replaceChildren(fragment);
  if (hadFocus) focus(parent.contains(focused) ? focused : parent);
  return parent;
}

/** Moves the focus without scrolling, also to what is no control. @param {HTMLElement} element */
export function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** @param {string} classes @param {Content[]} children */
export const div = (classes, ...children) => el("div", { class: classes }, children);

/** @param {Content[]} children */
export const muted = (...children) => el("p", { class: "muted" }, children);

/** @param {Content[]} children */
export const strong = (...children) => el("strong", {}, children);

/**
 * The address of a page.
 * @param {(string | number)[]} parts
 */
export const route = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/**
 * The training form of a dataset, filled in with a request.
 * @param {JobRequest} request
 */
export const trainingRoute = ({ dataset, ...rest }) =>
  `${route("datasets", dataset)}?${new URLSearchParams({ request: JSON.stringify(rest) })}`;

/** @type {string | undefined} */
let news;

/**
 * Shows the page at `address`, afresh if it is the current one.
 * @param {string} address
 * @param {string} [done] What the user's action did, for the page to say.
 */
export function go(address = location.hash, done) {
  news = done;
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

/** The same for a page that takes this one's place, also for Back. @type {typeof go} */
export function replacePage(address = location.hash, done) {
  history.replaceState(history.state, "", address);
  go(location.hash, done);
}

/** What the last `go` had to say, once. */
export function takeNews() {
  const taken = news;
  news = undefined;
  return taken;
}

/**
 * Hands a file to the browser to save.
 * @param {Blob} content
 * @param {string} name
 */
export function save(content, name) {
  const href = URL.createObjectURL(content);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A step that takes this many milliseconds is told of as if it had failed. */
const PATIENCE = 10_000;

/**
 * Runs `step` again and again, `pause` milliseconds apart, until it returns false or the page is
 * left. A step that fails is tried again, since the server may be restarting.
 * @param {AbortSignal} left
 * @param {number} pause
 * @param {() => Promise<boolean>} step
 * @param {(trouble: unknown) => void} [report] Gets each failure, and `null` after each success.
 */
export async function repeat(left, pause, step, report) {
  for (let wait = pause; wait > 0;) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (left.aborted) return;
    const timer = setTimeout(() => report?.(new Error("The server does not answer.")), PATIENCE);
    try {
      wait = (await step()) ? pause : 0;
      report?.(null);
    } catch (error) {
      wait = 2000;
      report?.(error);
    }
    clearTimeout(timer);
  }
}
