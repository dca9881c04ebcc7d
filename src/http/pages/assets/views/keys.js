// Making and revoking keys, and signing in with one.

import { Problem, caller, get, identify, may, path, post, remove, useKey } from "../lib/api.js";
import { div, el, fill, go, muted } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { checkbox, field, form, select, textInput } from "../lib/forms.js";
import {
  badge,
  button,
  card,
  copyable,
  dangerButton,
  heading,
  notice,
  paged,
  prose,
  table,
} from "../lib/widgets.js";
import { keepNames } from "../lib/wording.js";
import { keyReach, reachOf } from "./projects.js";

const LIST = "v1/keys?limit=50";

/** @type {Choice[]} */
const SCOPES = [
  ["predict", "predict: only get predictions"],
  ["train", "train: also read, upload and train"],
  ["admin", "admin: everything"],
];

export function signInPage() {
  const key = el("input", { type: "password", autocomplete: "current-password" });
  const lasting = checkbox("Stay signed in on this browser");
  // Password managers file a secret under a name.
  const account = el("input", { autocomplete: "username", value: "fitd key", hidden: true });
  const submit = async () => {
    // A header cannot carry other characters, and no key has them.
    useKey(/^[ -~]+$/.test(key.value.trim()) ? key.value.trim() : undefined, lasting.box.checked);
    await identify();
    if (caller.scope) return go();
    useKey();
    throw new Problem({ field: "key", detail: "The server does not know this key." });
  };
  return div(
    "card narrow",
    el("h1", {}, "Sign in"),
    muted("This server needs a key."),
    form("Sign in", submit, account, field("key", "Key", key), lasting.element),
    muted(prose("Lost it? On the server, `fitd keys create --data-dir DIR` makes a new one.")),
  );
}

/** The keys that were made in this tab, until the user has copied them. @type {Set<Key>} */
const secrets = new Set();
addEventListener("identified", () => may("admin") || secrets.clear());

/** The end of its id, which tells keys of one name apart. @param {Key} key */
const tail = ({ id }) => `…${id.slice(-6)}`;

/** @param {HTMLElement} place */
function showSecrets(place) {
  /** @param {Key} made */
  function secret(made) {
    function hide() {
      secrets.delete(made);
      showSecrets(place);
    }
    const message = `Copy the key \`${made.name}\` (${tail(made)}) now. Once you hide it or reload the page, it is not shown again.`;
    return notice("good", message, copyable(made.key ?? "", button("Hide", hide, "small")));
  }
  keepNames([...secrets].map(({ name }) => name));
  return fill(place, [...secrets].reverse().map(secret));
}

/** @type {View} */
export async function keysPage() {
  const listed = div("card");
  async function refresh() {
    /** @type {Page<Key>} */
    const page = await get(LIST);
    fill(listed, page.items.length > 0 ? paged(LIST, page, list) : muted("No keys yet."));
  }
  await refresh();
  return [
    heading("Keys", "A key lets an app or a person in, as far as its scope allows."),
    card("New key", newKey(refresh)),
    listed,
  ];
}

/** @param {Key[]} keys */
const list = (keys) =>
  table(
    [
      {
        title: "Name",
        cell: (key) => [
          div("row", key.name, key.id === caller.id && badge("yours", "info")),
          el("small", { class: "muted" }, tail(key)),
        ],
      },
      { title: "Scope", cell: (key) => [badge(key.scope), reachOf(key)] },
      { title: "Made", kind: "minor", cell: ({ created_at }) => moment(created_at) },
      { title: el("span", { class: "unseen" }, "Actions"), kind: "number", cell: revokeButton },
    ],
    keys,
    Infinity,
  );

/** @param {Key} key */
function revokeButton(key) {
  const { id, name, scope, created_at: time } = key;
  const who = id === caller.id ? "You are signed in with it, and are" : "Whoever uses it is";
  const warning = {
    question: `Revoke ${name} (${tail(key)})?`,
    consequence: `This ${scope} key was made on ${moment(time)}. ${who} shut out at once.`,
  };
  async function revoke() {
    await remove(path`v1/keys/${id}`);
    for (const made of secrets) if (made.id === id) secrets.delete(made);
    go(undefined, `The key ${name} (${tail(key)}) was revoked.`);
  }
  return dangerButton("Revoke", warning, revoke, "small");
}

/** @param {() => Promise<void>} refresh */
function newKey(refresh) {
  const name = textInput();
  // The first key closes the server, so it has to be one that can make others.
  const scope = select(caller.open ? SCOPES.slice(-1) : SCOPES);
  const reach = keyReach(scope);
  const outcome = showSecrets(el("div", { class: "stack", "aria-live": "polite" }));
  const closing =
    "This server is open to programs on its own machine. Once a key exists, every request needs one.";
  const opening = div("stack", caller.open && notice("info", closing));
  const submit = async () => {
    if (!name.value.trim()) throw new Problem({ field: "name", detail: "Give the key a name." });
    /** @type {Key} */
    const made = await post("v1/keys", {
      name: name.value.trim(),
      scope: scope.value,
      ...reach.request(),
    });
    secrets.add(made);
    showSecrets(outcome).querySelector("button")?.focus();
    if (caller.open) {
      useKey(made.key);
      await identify();
      fill(
        opening,
        notice("info", "The server now needs a key. This tab is signed in with the new one."),
      );
      fill(scope, [...select(SCOPES).options]).value = "predict";
      reach.adapt();
    }
    name.value = "";
    await refresh();
  };
  const fields = div(
    "fields roomy",
    field("name", "Name", name, "Who or what will use it"),
    field("scope", "Scope", scope),
    reach.fields,
  );
  return [opening, form("Make a key", submit, fields), outcome];
}
