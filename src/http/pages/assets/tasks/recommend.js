// Recommending items to users.

import { get, servingPath } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { div, el, fill, muted, strong } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { field, form, textInput } from "../lib/forms.js";
import { card, copyable, failure, notes, shownValue, table } from "../lib/widgets.js";
import { scoresSideBySide, trialTable } from "../views/tables.js";

/** @type {Record<HeldOutInteractions, string>} */
const HELD_OUT = {
  random: "A random share of each user's items was held out.",
  latest: "All that happened after one moment was held out.",
  latest_of_each_user: "Each user's latest items were held out.",
  dataset: "The items of a second dataset were held out.",
};

/** @type {Task} */
export const recommend = {
  names: ["recommend"],
  label: "Recommend items",
  stated: { task: "recommend" },
  essentials: [
    {
      path: "user",
      label: "Users",
      kind: "column",
      unset: "Choose…",
      required: "Choose the column of users.",
    },
    {
      path: "item",
      label: "Items",
      kind: "column",
      unset: "Choose…",
      required: "Choose the column of items.",
    },
    {
      path: "target",
      label: "Ratings",
      kind: "column",
      unset: "None",
      meaning: "ratings",
      hint: "Without ratings, every row shows interest.",
    },
    {
      path: "time",
      label: "Time",
      kind: "column",
      unset: "None",
      hint: "Recent items then count for more.",
    },
  ],
  advanced: {
    Rows: [
      {
        path: "weights",
        label: "Quantity or strength",
        kind: "column",
        unset: "None",
        meaning: "strength",
      },
      { path: "validation.fraction", label: "Share to hold out", hint: "By default 0.2" },
    ],
  },
  takesFeatures: false,
  title: ({ item }) => `Recommend ${item ?? "items"}`,
  verdict,
  report,
  answer: ({ target }, { predictions: [score] }) =>
    shownValue(target ?? "Score", number(Number(score))),
  tabs: [{ name: "recommend", label: "Recommend", scope: "predict", show: listTab }],
  explains: false,
  lacksOnnx: true,
};

/** @param {Model} model @returns {Content} */
function verdict({ recommend: { users = 0, items = 0 } = {}, metrics: { validation } }) {
  const opening = `The model knows ${count(users, "user")} and ${count(items, "item")}. `;
  if (validation?.hit_rate == null)
    return [opening, "Its lists have not been checked on held-out items."];
  return [
    opening,
    "Its top ten had a held-out item for ",
    strong(percent(validation.hit_rate)),
    " of users.",
  ];
}

/** @param {Model} model @returns {Content} */
function report({ recommend: { held_out: heldOut, rating_trials: trials } = {}, metrics }) {
  const ratings = metrics.baseline?.rmse == null ? "" : ", and predicts the mean rating";
  const baseline = `The baseline lists the most popular items${ratings}.`;
  return [
    heldOut &&
      card(
        "Scores",
        muted(`${HELD_OUT[heldOut]} Lists are judged by their first ten items. ${baseline}`),
        scoresSideBySide({ "Held out": metrics.validation, Baseline: metrics.baseline }),
      ),
    trials && card("Settings tried for the ratings", trialTable(trials)),
  ];
}

/** @param {Model} model @returns {Content} */
function listTab(model) {
  const [user, basket, length] = [textInput(), el("textarea", { rows: 3 }), textInput("10")];
  const [answer, command] = [el("div", { class: "stack", "aria-live": "polite" }), div("stack")];
  async function ask() {
    const items = basket.value.split("\n").map((id) => ["item", id]);
    const pairs = [["user", user.value], ...items, ["n", length.value]];
    const query = pairs.map(([name, text]) => [name, text.trim()]).filter(([, text]) => text);
    const address = `${servingPath(model)}/recommend?${new URLSearchParams(query)}`;
    fill(command, copyable(curl(address)));
    fill(answer, shownList(await get(address)));
    answer.classList.remove("stale");
  }
  const fields = form(
    "Recommend",
    ask,
    div("fields snug", field("user", "User", user), field("n", "How many", length)),
    field("item", "Basket", basket, "One item on each line. One alone gives its neighbours."),
  );
  fields.oninput = () => answer.classList.add("stale");
  ask().catch((error) => fill(answer, failure(error)));
  return div(
    "halves",
    card(
      "For whom",
      muted("With neither a user nor a basket, you get the most popular items."),
      fields,
    ),
    div("stack beside", card("Items", answer), card("The same from a terminal", command)),
  );
}

/** @param {{items: Recommendation[], warnings?: Warning[]}} list @returns {Content} */
function shownList({ items, warnings }) {
  /** @type {TableColumn<Recommendation>[]} */
  const columns = [
    { title: "Item", cell: ({ item }) => String(item) },
    { title: "Score", kind: "number", cell: ({ score }) => number(score, 3) },
  ];
  if (items[0]?.rating != null) {
    columns.push({
      title: "Predicted rating",
      kind: "number",
      cell: ({ rating }) => number(rating, 3),
    });
  }
  return [
    notes(warnings),
    items.length > 0 ? table(columns, items) : muted("No item is left to recommend."),
  ];
}
