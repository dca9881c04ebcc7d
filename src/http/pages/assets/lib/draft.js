// What was typed into a form, kept in the browser's history so that Back and Reload restore it.

export function draft() {
  /** @type {Map<string, string | boolean>} */
  const typed = new Map(history.state?.draft);
  // One press can tick thousands of boxes, and browsers limit how often the history may change.
  let isSaving = false;
  function save() {
    isSaving = false;
    history.replaceState({ draft: typed }, "");
  }
  /**
   * Gives a control what was last typed under `key`, and keeps what is typed into it.
   * @template {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control
   * @param {string} key
   * @param {Control} control
   */
  return function kept(key, control) {
    const box = control instanceof HTMLInputElement && control.type === "checkbox" && control;
    const known = typed.get(key);
    if (known != null) Object.assign(control, box ? { checked: known } : { value: known });
    // A starting text also passes to the next control of this key.
    else if (control.type === "text" && control.value) typed.set(key, control.value);
    control.addEventListener("input", () => {
      typed.set(key, box ? box.checked : control.value);
      if (!isSaving) queueMicrotask(save);
      isSaving = true;
    });
    return control;
  };
}
