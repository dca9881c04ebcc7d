// The plots of a model or a job. They are images, so nothing in them can run or be styled.

import { get, getFile, path } from "./api.js";
import { div, el, fill, save } from "./dom.js";
import { button, failure } from "./widgets.js";

/**
 * Each plot is drawn for the width that it has on the page, so that its text keeps its size.
 * @param {string} owner The address of the model or job.
 * @param {AbortSignal} left
 * @param {string[]} skipped The names of plots to leave out.
 */
export function gallery(owner, left, skipped = []) {
  const element = div("halves plots");
  /** @type {Map<string, ReturnType<typeof plot>>} */
  const plots = new Map();

  /** Draws every plot that there is now. */
  async function refresh() {
    /** @type {{items: PlotEntry[]}} */
    const { items } = await get(`${owner}/plots`);
    for (const entry of items.filter(({ name }) => !plots.has(name) && !skipped.includes(name))) {
      const added = plot(owner, entry, left);
      plots.set(entry.name, added);
      element.append(added.element);
    }
    await Promise.all(items.map(({ name }) => plots.get(name)?.draw()));
  }
  return { element, refresh };
}

/**
 * One plot, which draws itself once it is on the page.
 * @param {string} owner @param {PlotEntry} entry @param {AbortSignal} left
 * @param {Record<string, string> | string[][]} [query]
 * @param {string} [folder] Where below `owner` its plots are.
 */
export function plot(owner, { name, title }, left, query = {}, folder = "/plots") {
  /** @param {string} format @param {Record<string, string>} [more] */
  const address = (format, more) =>
    `${owner}${folder}${path`/${name}`}.${format}?${new URLSearchParams([...new URLSearchParams(query), ...new URLSearchParams(more)])}`;
  const image = el("img", { alt: title });
  const downloads = ["svg", "json"].map((format) => {
    const download = async () => save(await getFile(address(format)), `${name}.${format}`);
    const control = button(format.toUpperCase(), download, "small");
    control.ariaLabel = `Download ${title} as ${format.toUpperCase()}`;
    return control;
  });
  const caption = el("figcaption", { class: "row" }, downloads);
  const element = el("figure", { class: "card plot", "data-plot": name });
  let drawnWidth = 0;

  async function draw() {
    if (!element.clientWidth || left.aborted) return;
    const width = (drawnWidth = element.clientWidth);
    try {
      const svg = await getFile(
        address("svg", { width: String(Math.min(Math.max(width, 280), 2000)) }),
      );
      if (width !== drawnWidth || left.aborted) return;
      const old = image.src;
      image.src = URL.createObjectURL(svg);
      await image.decode().catch(() => {}); // It fails only when a newer picture overtakes it.
      URL.revokeObjectURL(old);
      if (!image.isConnected) fill(element, image, caption);
    } catch (error) {
      fill(element, failure(error));
    }
  }

  const resizes = new ResizeObserver(
    () => Math.abs(element.clientWidth - drawnWidth) > 24 && draw(),
  );
  resizes.observe(element);
  left.addEventListener("abort", () => {
    resizes.disconnect();
    image
      .decode()
      .catch(() => {})
      .finally(() => URL.revokeObjectURL(image.src));
  });
  return { element, draw };
}
