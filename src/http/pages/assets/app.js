// Picks the page for the address after `#`, and draws the frame around it.

import { Problem, caller, identify, loadAlgorithms, may, useKey } from "./lib/api.js";
import { el, fill, focus, go, route, takeNews } from "./lib/dom.js";
import { words } from "./lib/format.js";
import { button, failure, heading, notice } from "./lib/widgets.js";
import { forgetNames, keepNames, learnLabels } from "./lib/wording.js";
import { automationItem, automationPage } from "./views/automation.js";
import { datasetPage } from "./views/dataset.js";
import { datasetsPage } from "./views/datasets.js";
import { jobPage, jobsPage } from "./views/jobs.js";
import { keysPage, signInPage } from "./views/keys.js";
import { allLabels } from "./views/labels.js";
import { modelPage, modelsPage } from "./views/models.js";
import { projectChooser, projectsPage } from "./views/projects.js";

/** @type {{name: string, scope: Scope, list: View, item?: View}[]} */
const SECTIONS = [
  { name: "datasets", scope: "train", list: datasetsPage, item: datasetPage },
  { name: "jobs", scope: "train", list: jobsPage, item: jobPage },
  { name: "models", scope: "predict", list: modelsPage, item: modelPage },
  { name: "automation", scope: "train", list: automationPage, item: automationItem },
  { name: "keys", scope: "admin", list: keysPage },
  { name: "projects", scope: "admin", list: projectsPage },
];

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {AbortSignal} left @returns {Promise<Content>} */
async function currentPage(left) {
  await identify();
  await loadAlgorithms();
  const address = new URL(location.hash.slice(1) || "/", location.origin);
  const [name, ...parts] = address.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  learnLabels(allLabels());
  forgetNames();
  keepNames(parts);
  const sections = SECTIONS.filter(({ scope }) => may(scope));
  const section = sections.find((section) => section.name === name) ?? sections[0];
  if (!left.aborted)
    drawSections(
      sections.map(({ name }) => name),
      section?.name,
    );
  if (!section) return signInPage();
  const item = section.name === name && parts.length > 0 && section.item;
  return (item || section.list)({ parts, query: address.searchParams, left });
}

/** @param {string[]} names @param {string} [current] */
function drawSections(names, current) {
  const tab = (/** @type {string} */ name) =>
    el("a", { href: route(name), "aria-current": name === current && "page" }, words(name));
  fill(part("sections"), names.map(tab));
}

function drawAccount() {
  const signOut = () => {
    useKey();
    go();
  };
  const signedIn = caller.scope && !caller.open;
  fill(
    part("account"),
    projectChooser(),
    signedIn && [caller.name, button("Sign out", signOut, "small")],
  );
}

// A file that is dropped where no page takes it would replace the page.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => {
    const isForInput = event.target instanceof HTMLInputElement;
    if (event.dataTransfer?.types.includes("Files") && !isForInput) event.preventDefault();
  });
}

let visit = new AbortController();

/** @param {Event} [navigation] */
async function show(navigation) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const page = part("page");
  const news = takeNews();
  page.ariaBusy = "true";
  const content = await currentPage(signal).catch((error) => [
    heading((error instanceof Problem && error.body.title) || "Something went wrong"),
    failure(error),
  ]);
  if (signal.aborted) return;
  fill(page, content).ariaBusy = null;
  document.title = `${page.querySelector("h1")?.textContent} · fitd`;
  const told = news ? Object.assign(notice("good", news), { role: "status" }) : undefined;
  if (told) page.firstElementChild?.after(told);
  if (navigation) scrollTo(0, 0);
  const invalid = page.querySelector("[aria-invalid]");
  if (invalid instanceof HTMLElement) invalid.focus();
  else if (navigation) focus(told ?? page);
}

addEventListener("identified", drawAccount);
addEventListener("hashchange", show);
show();
