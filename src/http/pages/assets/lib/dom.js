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
 * Replaces an element's children. `false`, `null` and `undefined` stand for nothing.
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {Content[]} children
 */
export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  /** @param {Content} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) fragment.append(child);
  };
  add(children);
  parent.replaceChildren(fragment);
  return parent;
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

/**
 * Shows the page at `address`, afresh if it is the current one.
 * @param {string} address
 */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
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

/**
 * Runs `step` again and again, `pause` milliseconds apart, until it returns false or the page is
 * left. A step that fails is tried again, since the server may be restarting.
 * @param {AbortSignal} left
 * @param {number} pause
 * @param {() => Promise<boolean>} step
 */
export async function repeat(left, pause, step) {
  for (let wait = pause; wait > 0;) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (left.aborted) return;
    wait = await step().then(
      (again) => (again ? pause : 0),
      () => 3000,
    );
  }
}
