// Summing up many columns in a few components.

import { strong } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { facts } from "../lib/widgets.js";
import { FEATURE_SETTINGS } from "../views/settings.js";

/** @type {Task} */
export const decomposition = {
  names: ["decomposition"],
  label: "Find components",
  essentials: [],
  advanced: { Features: FEATURE_SETTINGS },
  takesFeatures: true,
  title: () => "Find components",
  verdict: ({ components = [], metrics }) => [
    components.length === 1 ? "One component keeps " : `${components.length} components keep `,
    strong(percent(metrics.train.explained_variance_ratio)),
    " of the variance.",
  ],
  answer(_, { predictions: [row] }) {
    const scores = /** @type {number[]} */ (row);
    return facts(
      scores.map((score, index) => [`Component ${index + 1}`, number(score)]),
      "figures",
    );
  },
};
