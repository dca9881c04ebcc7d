// Commands that do from a terminal what a page does.

import { caller } from "./api.js";

/** @param {string} text */
export const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} address @param {string[]} options */
export function curl(address, ...options) {
  const key = caller.open ? [] : ['-H "Authorization: Bearer $FITD_KEY"'];
  const url = shellQuoted(new URL(address, location.href).href);
  return `curl ${[...key, ...options, url].join(" \\\n  ")}`;
}
