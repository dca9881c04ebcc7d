// Why a model gave an answer: what each input adds, in bars that add up.

import { div, el, muted } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { bars } from "../lib/widgets.js";

const MOST_BARS = 10;

/** @param {Record<string, number>} named */
const bySize = (named) => Object.entries(named).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));

/** @param {[string, number][]} entries */
const sum = (entries) => entries.reduce((total, [, amount]) => total + amount, 0);

/**
 * The largest, and then the rest as one.
 * @param {Record<string, number>} named
 * @param {(amount: number) => string} others The name of the rest, by their number.
 * @returns {[string, number][]}
 */
export function largest(named, others) {
  const all = bySize(named);
  if (all.length <= MOST_BARS + 1) return all;
  return [...all.slice(0, MOST_BARS), [others(all.length - MOST_BARS), sum(all.slice(MOST_BARS))]];
}

/**
 * Writes amounts to one decimal place, at which the largest has three digits, so that they can be added by eye.
 * @param {[string, number][]} entries
 */
function writer(entries) {
  const size = Math.max(...entries.map(([, amount]) => Math.abs(amount))) || 1;
  const places = Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), 12);
  /** @param {"exceptZero" | "negative"} signDisplay @returns {(amount: number) => string} */
  const style = (signDisplay) => (amount) =>
    amount
      .toLocaleString("en", {
        signDisplay,
        minimumFractionDigits: places,
        maximumFractionDigits: places,
        useGrouping: Math.abs(amount) >= 1e4,
      })
      .replace("-", "−");
  return { signed: style("exceptZero"), plain: style("negative") };
}

/**
 * @param {NonNullable<Prediction["explanations"]>[number]} explanation
 * @param {{target?: string | null, predicted: unknown, row: Record<string, unknown>}} asked
 */
export function reasons(
  { class: explained, base, contributions, words },
  { target, predicted, row },
) {
  // Of two classes the server explains the positive one, whose log-odds are minus the other's.
  const sign = explained == null || explained === predicted ? 1 : -1;
  /** @param {Record<string, number>} named @param {(name: string) => string} label */
  const turned = (named, label = String) =>
    Object.fromEntries(Object.entries(named).map(([name, amount]) => [label(name), sign * amount]));
  const withValue = (/** @type {string} */ name) =>
    words && Object.hasOwn(words, name) ? name : `${name} = ${row[name] ?? "gap"}`;
  const entries = largest(turned(contributions, withValue), (rest) => count(rest, "other input"));
  const [start, total] = [sign * base, sign * base + sum(entries)];
  const { signed, plain } = writer(entries);
  /** @param {string} name @param {number} amount */
  const level = (name, amount) =>
    div(
      "row apart level",
      el(
        "span",
        {},
        name,
        explained != null && ` (${percent(1 / (1 + Math.exp(-amount)))} likely)`,
      ),
      el("span", { class: "number" }, plain(amount)),
    );
  const subject = explained == null ? target : `the log-odds that ${target} is ${predicted}`;
  return [
    div("", el("h3", {}, "Why"), muted(`What each input adds to ${subject}.`)),
    div("sum", level("Starting point", start), bars(entries, signed), level("This row", total)),
    Object.entries(words ?? {}).map(([column, added]) => {
      const strongest = bySize(turned(added));
      return (
        strongest.length > 0 && [
          muted(`What each word of ${column} adds, against the same text without it.`),
          bars(strongest, writer(strongest).signed),
        ]
      );
    }),
  ];
}
