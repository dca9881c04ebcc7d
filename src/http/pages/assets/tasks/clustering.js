// Finding groups of rows that are alike.

import { div, el, strong } from "../lib/dom.js";
import { count, percent, tally, value } from "../lib/format.js";
import { card, prose, shownValue, table } from "../lib/widgets.js";
import { FEATURE_SETTINGS } from "../views/settings.js";

/** @type {Task} */
export const clustering = {
  names: ["clustering"],
  label: "Find clusters",
  essentials: [],
  advanced: { Features: FEATURE_SETTINGS },
  takesFeatures: true,
  howToSearch: "Several numbers of clusters, such as 3, 4, 5, are each tried and the best is kept.",
  title: () => "Find clusters",
  verdict: ({ rows, clusters = [] }) => [
    `The ${count(rows, "row")} fall into `,
    strong(count(clusters.length, "cluster")),
    ".",
  ],
  lead: ({ rows, clusters }) =>
    clusters && card("Clusters", clusterSummaries(clusters), clusterTable(clusters, rows)),
  answer: (_, { predictions: [cluster] }) => shownValue("Cluster", String(cluster)),
};

const SHOWN_LEVELS = 3;

/** @param {LevelShare} level */
const levelShare = ({ level, share, overall }) =>
  div(
    "",
    `${percent(share)} ${level} `,
    el("small", { class: "muted" }, `table ${percent(overall)}`),
  );

/** @param {NonNullable<Model["clusters"]>} clusters */
const clusterSummaries = (clusters) =>
  clusters.map(
    ({ summary }, at) => summary && el("p", {}, strong(`Cluster ${at}. `), prose(summary)),
  );

/** @param {NonNullable<Model["clusters"]>} clusters @param {number} rows */
function clusterTable(clusters, rows) {
  /** @type {TableColumn<(typeof clusters)[number]>[]} */
  const columns = [
    { title: "Cluster", cell: (cluster) => String(clusters.indexOf(cluster)) },
    { title: "Rows", kind: "number", cell: ({ size }) => tally(size) },
    { title: "Share", kind: "number", cell: ({ size }) => percent(size / rows) },
  ];
  for (const name of Object.keys(clusters[0].centre)) {
    columns.push(
      clusters[0].shares?.[name]
        ? {
            title: name,
            cell: ({ shares }) => shares?.[name].slice(0, SHOWN_LEVELS).map(levelShare),
          }
        : { title: name, kind: "number", cell: ({ centre }) => value(centre[name]) },
    );
  }
  if (clusters.some((cluster) => cluster.top_words)) {
    columns.push({
      title: "Top words",
      kind: "prose",
      cell: (cluster) => cluster.top_words?.join(", "),
    });
  }
  return table(columns, clusters);
}
