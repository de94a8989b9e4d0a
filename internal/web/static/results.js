// A summary of a posterior, as tables.

import { make } from "./dom.js";

/**
 * @typedef {{mean: number | null, sd: number | null, quantiles: Record<string, number>, rhat?: number}} Marginal
 * @typedef {object} Summary
 * @property {string} method
 * @property {number} n
 * @property {Record<string, Marginal>} [parameters]
 * @property {Record<string, Marginal>} [derived]
 * @property {{expected: Marginal, observed: Marginal | null}[]} [predictions]
 * @property {{hypothesis: string, probability: number}[]} [hypotheses]
 * @property {{name: string, probability_best: number, expected_loss: number | null}[]} [comparison]
 * @property {{probability: number | null}} [constraints]
 * @property {{message: string}[]} [warnings]
 * @typedef {[string, ...(number | null | undefined)[]]} Row
 */

/** @param {number | null | undefined} value */
function figure(value) {
  if (typeof value !== "number") return "–";
  return Math.abs(value) >= 1e3 && Math.abs(value) < 1e12 ? value.toFixed(0) : value.toPrecision(4);
}

/** @param {string[]} heads @param {Row[]} rows */
function table(heads, rows) {
  if (rows.length === 0) return [];
  const head = make("tr", {}, heads.map((text) => make("th", { scope: "col" }, [text])));
  const body = rows.map(([name, ...values]) =>
    make("tr", {}, [make("th", { scope: "row" }, [name]), ...values.map((value) => make("td", {}, [figure(value)]))]));
  return [make("div", { className: "scroll", tabIndex: 0 }, [make("table", {}, [make("thead", {}, [head]), make("tbody", {}, body)])])];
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
    all.map(([name, m]) => [name, m.mean, m.sd, ...levels.map((p) => m.quantiles[p]), ...(chains ? [m.rhat] : [])]));
}

/** @param {Summary} summary */
export function tables(summary) {
  const { warnings = [], hypotheses = [], comparison = [], constraints } = summary;
  /** @type {Row[]} */
  const chances = hypotheses.map((h) => [h.hypothesis, h.probability]);
  if (constraints) chances.push(["the constraints, if not imposed", constraints.probability]);
  return [
    ...warnings.map((w) => make("p", { className: "warning" }, [w.message])),
    ...marginals(summary),
    ...table(["Hypothesis", "Probability"], chances),
    ...table(["Option", "Chance of being best", "Expected loss"], comparison.map((c) => [c.name, c.probability_best, c.expected_loss])),
  ];
}

/** Shows the lines that a request with `by` gives. @param {string} ndjson */
export function tablesByLevel(ndjson) {
  return ndjson.trim().split("\n").flatMap((line) => {
    const { id, status, response } = JSON.parse(line);
    return [make("h3", {}, [String(id)]), ...(status === 200 ? tables(response) : [make("p", { className: "warning" }, [response.detail])])];
  });
}
