// Commands that do from a terminal what a page does.

import { caller } from "./api.js";
import { projectHeader } from "./project.js";

/** @param {string} text */
export const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} address @param {string[]} options */
export function curl(address, ...options) {
  const key = caller.open ? [] : ['-H "Authorization: Bearer $FITD_KEY"'];
  const project = Object.entries(projectHeader()).map(
    (pair) => `-H ${shellQuoted(pair.join(": "))}`,
  );
  const url = shellQuoted(new URL(address, location.href).href);
  return `curl ${[...key, ...project, ...options, url].join(" \\\n  ")}`;
}
