// The project that the pages work in, for a caller who may choose.

const STORED_PROJECT = "fitd-project";

/** Those to choose from; none unless the caller is free to. @type {string[]} */
export let projects = [];

/** The chosen one, unless that is `default`. @type {string | undefined} */
export let project;

/**
 * Each tab has its own choice, and a new tab starts with the last one made. A project that is gone
 * gives way to `default`.
 * @param {string[]} names
 */
export function offerProjects(names) {
  const wanted = sessionStorage.getItem(STORED_PROJECT) ?? localStorage.getItem(STORED_PROJECT);
  projects = names;
  project = names.find((name) => name === wanted && name !== "default");
  if (names.length > 1) sessionStorage.setItem(STORED_PROJECT, project ?? "default");
}

/** @param {string} name */
export function chooseProject(name) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(STORED_PROJECT, name);
}

/** @returns {Record<string, string>} */
export const projectHeader = () => (project ? { "Fitd-Project": encodeURIComponent(project) } : {});
