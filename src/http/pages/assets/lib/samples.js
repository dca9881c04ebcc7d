// Made-up tables to try, each with a request that shows it off. They are the same every time.

/** Park and Miller's generator, with Box and Muller's normal values. */
function generator() {
  let state = 20_240_229;
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  /** @param {number} mean @param {number} sd */
  const normal = (mean, sd) =>
    mean + sd * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  /** @param {number} logOdds */
  const yesOrNo = (logOdds) => (uniform() < 1 / (1 + Math.exp(-logOdds)) ? "yes" : "no");
  return { uniform, normal, yesOrNo };
}

/**
 * @typedef {object} Sample
 * @property {string} name
 * @property {string} title
 * @property {string} about
 * @property {Omit<JobRequest, "dataset">} request
 * @property {number} rows
 * @property {string} header
 * @property {(random: ReturnType<typeof generator>) => (string | number)[]} row
 */

/** @type {Sample[]} */
export const SAMPLES = [
  {
    name: "made-up-houses",
    title: "House prices",
    about: "Fit a line, and watch gradient descent walk down the cost.",
    request: {
      target: "price",
      algorithm: "linear",
      params: { solver: "gradient_descent", learning_rate: 0.1 },
    },
    rows: 120,
    header: "floor area (m²),price",
    row({ uniform, normal }) {
      const area = Math.round(35 + 80 * (uniform() + uniform()));
      return [area, 1000 * Math.round(normal(60 + 2.4 * area, 32))];
    },
  },
  {
    name: "made-up-exams",
    title: "Who passes the exam",
    about: "Two features and a yes or no, with the boundary between them.",
    request: { target: "passed", algorithm: "logistic", degree: 2 },
    rows: 300,
    header: "study (hours),sleep (hours),passed",
    row({ uniform, normal, yesOrNo }) {
      const [study, sleep] = [20 * uniform(), normal(7, 1.3)];
      return [
        study.toFixed(1),
        sleep.toFixed(1),
        yesOrNo(0.6 * study - 4.2 - 0.9 * (sleep - 7.5) ** 2),
      ];
    },
  },
  {
    name: "made-up-subscribers",
    title: "Who cancels",
    about: "Numbers, categories and gaps. fitd picks the algorithm.",
    request: { target: "cancelled" },
    rows: 1200,
    header: "plan,months,monthly fee,support calls,autopay,cancelled",
    row({ uniform, normal, yesOrNo }) {
      const tier = Math.floor(3 * uniform() ** 1.4);
      const [months, calls] = [
        Math.ceil(60 * uniform() ** 1.6),
        Math.floor(-1.6 * Math.log(uniform())),
      ];
      const [fee, autopay] = [normal(12 + 9 * tier, 2.5), yesOrNo(0.3)];
      const risk =
        0.6 * calls + 0.07 * fee - 0.9 * Math.log(months) - (autopay === "yes" ? 1.3 : 0);
      const plan = ["basic", "family", "premium"][tier];
      return [plan, months, uniform() < 0.03 ? "" : fee.toFixed(2), calls, autopay, yesOrNo(risk)];
    },
  },
  {
    name: "made-up-shoppers",
    title: "Kinds of shopper",
    about: "No target: find the groups that are in the data.",
    request: { algorithm: "gaussian_mixture" },
    rows: 450,
    header: "visits a year,basket (€)",
    row({ uniform, normal }) {
      const [visits, basket, slope] = [
        [18, 120, -2],
        [52, 75, 1],
        [85, 30, 0],
      ][Math.floor(3 * uniform())];
      const extra = normal(0, 0.1 * visits + 3);
      return [
        Math.round(visits + extra),
        normal(basket + slope * extra, 0.1 * basket + 3).toFixed(2),
      ];
    },
  },
];

/** @param {Sample} sample */
export function sampleFile({ header, rows, row }) {
  const random = generator();
  const lines = Array.from({ length: rows }, () => row(random).join(","));
  return new Blob([[header, ...lines, ""].join("\n")], { type: "text/csv" });
}
