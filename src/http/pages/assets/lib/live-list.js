// A list that follows the server.

import { get } from "./api.js";
import { div, fill, muted, repeat } from "./dom.js";
import { failure, paged } from "./widgets.js";

const PAUSE = 1000;

/**
 * A paged list that is drawn again whenever its first page changes.
 * @template Item
 * @param {string} address Ends in a query, such as `?limit=25`.
 * @param {AbortSignal} left
 * @param {(items: Item[]) => Content} show
 * @param {() => unknown} [changed] Called after each change.
 */
export async function liveList(address, left, show, changed) {
  const [trouble, list] = [div("stack"), div("stack")];
  let shown = "";
  async function refresh() {
    /** @type {Page<Item>} */
    const page = await get(address);
    const [before, now] = [shown, JSON.stringify(page)];
    if (now === before) return true;
    shown = now;
    fill(list, page.items.length > 0 ? paged(address, page, show) : muted("None yet."));
    if (before) await changed?.();
    return true;
  }
  await refresh();
  repeat(left, PAUSE, refresh, (error) => fill(trouble, error ? failure(error) : null));
  return [trouble, list];
}
