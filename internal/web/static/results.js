// A summary of a posterior, as tables.

import { make } from "./dom.js";

/**
 * @typedef {{mean: number | null, sd: number | null, quantiles: Record<string, number>, rhat?: number}} Marginal
 * @typedef {object} Summary
 * @property {string} method
 * @property {number} n
 * @property {number} [dropped]
 * @property {Record<string, Marginal>} [parameters]
 * @property {Record<string, Marginal>} [derived]
 * @property {{expected: Marginal, observed: Marginal | null}[]} [predictions]
 * @property {{hypothesis: string, probability: number}[]} [hypotheses]
 * @property {{name: string, probability_best: number, expected_loss: number | null}[]} [comparison]
 * @property {{probability: number | null}} [constraints]
 * @property {{message: string}[]} [warnings]
 * @typedef {string[]} Row
 */

// More than these would stall the page, which is redrawn as the user types.
const mostRows = 500;
const mostLevels = 50;

/** @param {number} shown @param {number} count @param {string} what */
const omission = (shown, count, what) => (count > shown ? [make("p", { className: "hint" }, [`Showing ${shown} of ${count} ${what}.`])] : []);

/**
 * Gives four significant digits, or as many more as it takes to show two of an sd.
 * @param {number | null | undefined} value
 * @param {number | null} [sd]
 */
function figure(value, sd) {
  if (typeof value !== "number") return "–";
  const size = Math.abs(value);
  const digits = sd ? Math.min(Math.max(3 + Math.floor(Math.log10(size / sd)), 4), 17) : 4;
  return size === 0 || (size >= 10 ** (digits - 1) && size < 1e12) ? value.toFixed(0) : value.toPrecision(digits);
}

/** @param {string[]} heads @param {Row[]} rows */
function table(heads, rows) {
  if (rows.length === 0) return [];
  const head = make("tr", {}, heads.map((text) => make("th", { scope: "col" }, [text])));
  const body = rows.slice(0, mostRows).map(([name, ...cells]) =>
    make("tr", {}, [make("th", { scope: "row" }, [make("span", {}, [name])]), ...cells.map((cell) => make("td", {}, [cell]))]));
  return [
    make("div", { className: "scroll", tabIndex: 0 }, [make("table", {}, [make("thead", {}, [head]), make("tbody", {}, body)])]),
    ...omission(mostRows, rows.length, "rows"),
  ];
}

/** @param {Summary} summary */
function marginals({ parameters, derived, predictions = [] }) {
  const all = Object.entries({ ...parameters, ...derived });
  for (const [i, { expected, observed }] of predictions.entries()) {
    all.push([`expected[${i + 1}]`, expected]);
    if (observed) all.push([`observed[${i + 1}]`, observed]);
  }
  const levels = Object.keys(all[0]?.[1].quantiles ?? {});
  const chains = all.some(([, m]) => m.rhat !== undefined);
  return table(
    ["Parameter", "Mean", "SD", ...levels.map((p) => `${Number((100 * Number(p)).toPrecision(12))}%`), ...(chains ? ["R-hat"] : [])],
    all.map(([name, m]) => [
      name, figure(m.mean, m.sd), figure(m.sd), ...levels.map((p) => figure(m.quantiles[p], m.sd)), ...(chains ? [m.rhat?.toFixed(3) ?? "–"] : []),
    ]));
}

/** @param {Summary} summary */
export function tables(summary) {
  const { warnings = [], hypotheses = [], comparison = [], constraints } = summary;
  const chances = hypotheses.map((h) => [h.hypothesis, figure(h.probability)]);
  if (constraints) chances.push(["the constraints, if not imposed", figure(constraints.probability)]);
  return [
    ...warnings.map((w) => make("p", { className: "warning" }, [w.message])),
    ...marginals(summary),
    ...table(["Hypothesis", "Probability"], chances),
    ...table(["Option", "Chance of being best", "Expected loss"], comparison.map((c) => [c.name, figure(c.probability_best), figure(c.expected_loss)])),
  ];
}

/** Shows the lines that a request with `by` gives. @param {string[]} lines */
export function tablesByLevel(lines) {
  const shown = lines.slice(0, mostLevels).flatMap((line) => {
    const { id, status, response } = JSON.parse(line);
    return [make("h3", {}, [String(id)]), ...(status === 200 ? tables(response) : [make("p", { className: "warning" }, [response.detail])])];
  });
  return [...omission(mostLevels, lines.length, "models"), ...shown];
}
