// Calls to the public API, with the key that the user signed in with.

import { offerProjects, projectHeader } from "./project.js";

const STORED_KEY = "fitd-key";
const PROJECTS = "v1/projects?limit=1000";
const SCOPES = ["predict", "train", "admin"];

/** A refusal by the server, or by a form on its behalf. */
export class Problem extends Error {
  /** @param {ProblemBody} body */
  constructor(body) {
    super(body.detail);
    this.body = body;
  }
}

const unreachable = () => new Problem({ detail: "The server cannot be reached. Is it running?" });

/** @type {Caller} */
export let caller = { open: false, scope: null };

/** Asks the server what the current key may do. */
export async function identify() {
  caller = await get("v1/keys/current");
  // The list is asked for in no project, since the chosen one may have been deleted.
  /** @type {Page<ProjectEntry> | false} */
  const listed = may("admin") && !caller.project && (await get(PROJECTS));
  offerProjects(listed ? listed.items.map(({ name }) => name) : []);
  dispatchEvent(new Event("identified"));
}

/** The server's algorithms, by name. @type {Map<string, AlgorithmDescription>} */
export const algorithms = new Map();

/** Fills `algorithms` once a key allows it. */
export async function loadAlgorithms() {
  if (algorithms.size > 0 || !may("predict")) return;
  for (const one of (await get("v1/algorithms")).items) algorithms.set(one.name, one);
}

/** @param {Scope} scope */
export const may = (scope) => SCOPES.indexOf(caller.scope ?? "") >= SCOPES.indexOf(scope);

/**
 * Keeps a key for this tab, or for this browser if `lasting`. No key signs out.
 * @param {string} [key]
 */
export function useKey(key, lasting = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_KEY);
  if (key) (lasting ? localStorage : sessionStorage).setItem(STORED_KEY, key);
}

/** @returns {Record<string, string>} */
function authorization(inProject = true) {
  const key = sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);
  return { ...(key && { Authorization: `Bearer ${key}` }), ...(inProject && projectHeader()) };
}

/**
 * A template tag for addresses that escapes what is put in. They are relative, so that the pages
 * also work under a proxy's prefix.
 * @param {TemplateStringsArray} fixed
 * @param {(string | number)[]} parts
 */
export const path = (fixed, ...parts) => String.raw(fixed, ...parts.map(encodeURIComponent));

/** @param {{name: string, version: number}} model */
export const modelPath = ({ name, version }) => path`v1/models/${name}@${version}`;

/**
 * The address for predictions. It follows the alias that the page was opened at, as an app would.
 * @param {ModelOutline} model
 */
export const servingPath = ({ name, selector }) =>
  selector === "default" ? path`v1/models/${name}` : path`v1/models/${name}@${selector}`;

/** @param {number} status @param {Blob} content */
async function refusal(status, content) {
  if (content.type.includes("json")) return new Problem(JSON.parse(await content.text()));
  // Anything but JSON comes from a proxy.
  if (status >= 502 && status <= 504) return unreachable();
  if (status === 413)
    return new Problem({
      status,
      detail: "This is more than the proxy in front of the server takes.",
    });
  return new Problem({ status, detail: `The server answered with status ${status}.` });
}

/**
 * @param {string} method
 * @param {string} address
 * @param {unknown} [json]
 */
async function call(method, address, json, accept = "*/*") {
  const type = json ? { "Content-Type": "application/json" } : undefined;
  const headers = { ...authorization(address !== PROJECTS), Accept: accept, ...type };
  const response = await fetch(address, { method, headers, body: JSON.stringify(json) }).catch(
    () => {
      throw unreachable();
    },
  );
  if (!response.ok) throw await refusal(response.status, await response.blob());
  return response;
}

/** @param {string} address */
export const get = async (address) => (await call("GET", address)).json();

/** Every page of a list. @param {string} address Ends in a query, such as `?limit=1000`. */
export async function getAll(address) {
  let { items, next_cursor: cursor } = await get(address);
  while (cursor) {
    const page = await get(address + path`&cursor=${cursor}`);
    [items, cursor] = [items.concat(page.items), page.next_cursor];
  }
  return items;
}

/** @param {string} address @param {string} [accept] */
export const getFile = async (address, accept) =>
  (await call("GET", address, undefined, accept)).blob();

/** @param {string} address @param {unknown} [json] */
export const post = async (address, json) => (await call("POST", address, json)).json();

/** @param {string} address @param {unknown} json */
export const put = (address, json) => call("PUT", address, json);

/** @param {string} address */
export const remove = (address) => call("DELETE", address);

/** @param {File} file */
const isReadable = (file) =>
  file
    .slice(0, 1)
    .text()
    .then(
      () => true,
      () => false,
    );

/**
 * Why an upload broke off. A browser gives no reason, and also refuses to send a file that was
 * saved again after it was chosen.
 * @param {Blob | FormData} body
 */
async function brokenUpload(body) {
  for (const file of body instanceof FormData ? body.values() : [body]) {
    if (!(file instanceof File) || (await isReadable(file))) continue;
    const detail = `\`${file.name}\` has changed since you chose it, or cannot be read. Choose it again.`;
    return new Problem({ detail, field: "file", code: "stale_file" });
  }
  const detail =
    "The upload broke off, although the server is up. The file may be larger than it takes.";
  return get("v1/keys/current").then(() => new Problem({ detail }), unreachable);
}

/**
 * Posts a file or a form of files. Unlike `fetch`, this can tell how much has been sent.
 * @param {string} address
 * @param {Blob | FormData} body
 * @param {HTMLProgressElement} progress Shown meanwhile.
 * @param {string} accept
 * @returns {Promise<{content: Blob, warnings: Warning[]}>} With the warnings of an answer that is a file.
 */
export function sendForFile(address, body, progress, accept) {
  const request = new XMLHttpRequest();
  request.open("POST", address);
  request.responseType = "blob";
  for (const header of Object.entries({ ...authorization(), Accept: accept })) {
    request.setRequestHeader(...header);
  }
  progress.value = 0;
  progress.hidden = false;
  request.upload.onprogress = ({ loaded, total }) => (progress.value = total && loaded / total);
  return new Promise((resolve, reject) => {
    request.onloadend = async () => {
      progress.hidden = true;
      if (request.status === 0) reject(await brokenUpload(body));
      else if (request.status >= 400) reject(await refusal(request.status, request.response));
      else {
        const warnings = JSON.parse(request.getResponseHeader("Fitd-Warnings") ?? "[]");
        resolve({ content: request.response, warnings });
      }
    };
    request.send(body);
  });
}

/** @param {string} address @param {Blob | FormData} body @param {HTMLProgressElement} progress */
export async function send(address, body, progress) {
  const { content } = await sendForFile(address, body, progress, "application/json");
  return JSON.parse(await content.text());
}

/** As a form, files keep their names. @param {Blob[]} files */
export function formOf(files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

/** The datasets that have had a name, the newest first. @param {string} name */
export const namesakesPath = (name, limit = 25) => path`v1/datasets?name=${name}&limit=${limit}`;

/**
 * @param {Blob[]} files
 * @param {Record<string, string>} query
 * @param {HTMLProgressElement} progress
 * @returns {Promise<Dataset>}
 */
export const upload = (files, query, progress) =>
  send(`v1/datasets?${new URLSearchParams(query)}`, formOf(files), progress);
