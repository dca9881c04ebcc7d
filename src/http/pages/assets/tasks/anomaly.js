// Finding rows that are unlike the rest.

import { get, modelPath } from "../lib/api.js";
import { div, el, fill, muted, strong } from "../lib/dom.js";
import { count, number, percent, tally } from "../lib/format.js";
import { badge, bars, card, failure, prose, shownValue, table } from "../lib/widgets.js";
import { FEATURE_SETTINGS } from "../views/settings.js";
import { scoresSideBySide } from "../views/tables.js";

const LISTED_ROWS = 100;
const SHOWN_ROWS = 10;
const MOST_BARS = 10;

/** @type {Task} */
export const anomaly = {
  names: ["anomaly"],
  label: "Find unusual rows",
  stated: { task: "anomaly" },
  essentials: [
    {
      path: "target",
      label: "Column of known cases",
      kind: "column",
      unset: "None",
      meaning: "cases",
      hint: "If some rows are marked as fraud or faults. It may be mostly empty.",
    },
    {
      path: "share",
      label: "Share to flag",
      hint: "By default 0.01, or what the known cases advise",
    },
  ],
  advanced: {
    Features: FEATURE_SETTINGS.filter(({ path }) => path === "derive"),
    "Known cases": [
      { path: "positive", label: "Value that marks a case", kind: "text", meaning: "cases" },
    ],
  },
  takesFeatures: true,
  title: () => "Find unusual rows",
  verdict,
  lead: (model, left) =>
    card("The strangest rows", model.job ? listedRows(model, left) : namedRows(model)),
  report,
  answer,
  explains: true,
  lacksOnnx: true,
};

/** @param {Model} model @returns {Content} */
function verdict({ rows, anomaly, metrics: { validation } }) {
  const flagged = strong(tally(anomaly?.flagged ?? 0));
  const opening = ["The model flags ", flagged, ` of the ${count(rows, "row")}. `];
  if (!validation) {
    return [opening, "They are the strangest, which does not show that any of them is wrong."];
  }
  const cases = count(validation.cases ?? 0, "known case");
  return [
    opening,
    `Of ${cases}, held out in turn, it finds `,
    strong(percent(validation.recall)),
    ".",
  ];
}

/** @param {Model} model @returns {Content} */
function report(model) {
  const { train, validation, baseline } = model.metrics;
  const known = model.anomaly?.known_cases;
  const reasons = Object.entries(model.anomaly?.first_reasons ?? {}).slice(0, MOST_BARS);
  const unmarked = known?.unmarked_are_ordinary ? "count as ordinary" : "are left out";
  return [
    reasons.length > 1 &&
      card(
        "Why rows are flagged",
        muted("Flagged rows, by their first reason."),
        bars(reasons, number, reasons[0][1]),
      ),
    known &&
      known.rows > 0 &&
      card(
        "Scores on the known cases",
        muted(
          `A case has ${known.values.join(" or ")} in ${model.target}. Rows without a mark ${unmarked}.`,
        ),
        scoresSideBySide({ "Held out": validation, Chance: baseline, Training: train }),
      ),
  ];
}

/** @param {Reason[]} reasons */
const sentences = (reasons) => reasons.map(({ message }) => div("", prose(message)));

/** @param {Model} model @param {AbortSignal} left */
function listedRows(model, left) {
  const element = div("stack", muted("Loading…"));
  /** @param {{items: StrangeRow[]}} listed */
  function show({ items }) {
    /** @type {TableColumn<StrangeRow>[]} */
    const columns = [
      { title: "Row", kind: "number", cell: ({ row }) => String(row) },
      ...Object.keys(items[0].ids ?? {}).map((name) => ({
        title: name,
        cell: (/** @type {StrangeRow} */ { ids }) => ids?.[name],
      })),
      { title: "Score", kind: "number", cell: ({ score }) => number(score, 3) },
      {
        title: "Why",
        kind: "prose",
        cell: ({ reasons, flagged, known }) => [
          sentences(reasons),
          div("row", !flagged && badge("not flagged"), known && badge("known case", "info")),
        ],
      },
    ];
    if (!left.aborted) fill(element, table(columns, items, SHOWN_ROWS));
  }
  get(`${modelPath(model)}/anomalies?n=${LISTED_ROWS}`)
    .then(show)
    .catch((error) => fill(element, failure(error)));
  return element;
}

/** An imported model has only its report's rows, without their values. @param {Model} model */
const namedRows = ({ anomaly }) =>
  table(
    [
      { title: "Row", kind: "number", cell: ({ row }) => String(row) },
      { title: "Score", kind: "number", cell: ({ score }) => number(score, 3) },
      { title: "Because of", kind: "prose", cell: ({ columns }) => columns.join(", ") },
    ],
    anomaly?.strangest ?? [],
  );

/** @param {ModelOutline} _ @param {Prediction} reply @returns {Content} */
function answer(_, { predictions: [isFlagged], scores = [], percentiles = [], explanations }) {
  const lower = percentiles[0] === 100 ? "all" : percent(Math.floor(percentiles[0] * 10) / 1000);
  return [
    shownValue("This row is", isFlagged ? "Unusual" : "Ordinary"),
    el("p", {}, `Its score is ${number(scores[0], 3)}, above ${lower} of the training rows.`),
    sentences(explanations?.[0].reasons ?? []),
  ];
}
