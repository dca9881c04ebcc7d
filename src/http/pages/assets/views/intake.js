// Taking in a file: by a button, a drop or an address, with a form to settle a refusal.

import { upload } from "../lib/api.js";
import { div, el, fill } from "../lib/dom.js";
import { progressBar } from "../lib/forms.js";
import { button, failure, whileBusy } from "../lib/widgets.js";
import { optionsForm, queryOf, wantedFields } from "./read-options.js";

/**
 * @typedef {(query: Record<string, string>, progress: HTMLProgressElement) => Promise<Dataset>} Sender
 */

/**
 * @param {AbortSignal} left
 * @param {object} page
 * @param {HTMLElement} page.zone Lights up under a file.
 * @param {string} page.label Of the button.
 * @param {(fileName: string) => Promise<Record<string, string> | null>} page.destination The query that says where the rows go, unless the user thinks better of it.
 * @param {(dataset: Dataset, fileName: string, destination: Record<string, string>) => void} page.done
 */
export function intake(left, { zone, label, destination, done }) {
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  const choose = button(label, () => picker.click());
  const outcome = div("stack");

  /**
   * A refusal that an option may settle becomes a form, and any other is thrown.
   * @param {string} name
   * @param {Sender} send
   */
  async function take(name, send) {
    const chosen = await destination(name);
    if (!chosen) return;
    const query = chosen;
    /** @param {ReadOption[]} options @param {HTMLProgressElement} progress */
    async function read(options, progress) {
      const dataset = await send({ ...queryOf(options), ...query }, progress);
      if (!left.aborted) done(dataset, name, query);
    }
    const progress = progressBar();
    fill(outcome, el("p", { role: "status" }, `Reading ${name}…`), progress).scrollIntoView({
      block: "nearest",
    });
    try {
      await read([], progress);
    } catch (error) {
      const canSettle = wantedFields(error).length > 0;
      fill(outcome, canSettle && optionsForm("Try again", [], read, error));
      if (!canSettle) throw error;
      outcome.querySelector("form")?.querySelector("select")?.focus();
    }
  }

  /** @param {FileList | null | undefined} chosen */
  function takeFiles(chosen) {
    const files = [...(chosen ?? [])];
    picker.value = "";
    if (files.length === 0) return;
    const start = () => take(files[0].name, (query, progress) => upload(files, query, progress));
    whileBusy(choose, start, (error) =>
      fill(outcome, failure(error)).scrollIntoView({ block: "nearest" }),
    );
  }

  picker.onchange = () => takeFiles(picker.files);
  // The whole page takes a drop, so that a near miss does no harm.
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    /** @param {DragEvent} event */
    const follow = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") takeFiles(event.dataTransfer.files);
    };
    addEventListener(type, follow, { signal: left });
  }
  return { choose, picker, outcome, take };
}
