// The form: it makes a request of its fields, and asks again whenever one changes.

import { find, make } from "./dom.js";
import { curl, Problem, send } from "./request.js";
import { tables, tablesByLevel } from "./results.js";

/**
 * @typedef {{columns?: Record<string, unknown[]>}} Data
 * @typedef {{coefficients?: Record<string, {mean: number, sd: number}>}} Prior
 * @typedef {{data?: Data, formula?: string, prior?: Prior, constraints?: string[], hypotheses?: string[]}} Body
 */

const form = find("#model", HTMLFormElement);
const example = find("#example", HTMLSelectElement);
const question = find("#question", HTMLElement);
const file = find("#file", HTMLInputElement);
const preview = find("#preview", HTMLElement);
const regression = find("#regression", HTMLElement);
const formula = find("#formula", HTMLTextAreaElement);
const priors = find("#priors", HTMLElement);
const addPrior = find("#add-prior", HTMLElement);
const constraints = find("#constraints", HTMLTextAreaElement);
const hypotheses = find("#hypotheses", HTMLTextAreaElement);
const rest = find("#rest", HTMLTextAreaElement);
const token = find("#token", HTMLInputElement);
const results = find("#results", HTMLElement);
const status = find("#status", HTMLElement);
const command = find("#curl", HTMLElement);
const summary = find("#summary", HTMLElement);
const kinds = find("#kinds", HTMLElement);
const predictor = find("#predictor", HTMLInputElement);
const plot = find("#plot", HTMLElement);
const whole = find("#reply", HTMLElement);

/** @type {{name: string, title: string, question: string, request: Body}[]} */
const examples = await (await fetch("assets/examples.json")).json();
/** The example's data, unless there is a file. @type {Data | undefined} */
let data;
const ownFile = make("option", { hidden: true, disabled: true }, ["None: your own file"]);
let asking = new AbortController();
let pause = 0;
/** Whether the tables are those of the form as it is. */
let summarized = false;

/** Writes JSON on one line, with spaces at which it can wrap. @param {unknown} value */
const spaced = (value) => JSON.stringify(value, null, 1).replaceAll(/,\n */g, ", ").replaceAll(/\n */g, "");

/** @param {Body} body */
function fill({ data: given, formula: text, prior: { coefficients = {}, ...prior } = {}, constraints: walls = [], hypotheses: claims = [], ...others }) {
  data = given;
  regression.hidden = text === undefined;
  formula.value = text ?? "";
  priors.replaceChildren(...Object.entries(coefficients).map(([name, { mean, sd }]) => priorRow([name, mean, sd])));
  constraints.value = walls.join("\n");
  hypotheses.value = claims.join("\n");
  const fields = Object.entries(Object.keys(prior).length > 0 ? { prior, ...others } : others);
  rest.value = `{${fields.map(([key, value]) => `"${key}": ${spaced(value)}`).join(",\n ")}}`;
  preview.textContent = Object.entries(data?.columns ?? data ?? {}).map(([name, values]) => `${name}: ${JSON.stringify(values)}`).join("\n");
  predictor.value = "";
  for (const part of [summary, plot, whole]) part.replaceChildren();
}

/** @param {(string | number)[]} values */
function priorRow(values) {
  const row = find(".prior", HTMLElement, document.importNode(find("#prior", HTMLTemplateElement).content, true));
  for (const [i, input] of row.querySelectorAll("input").entries()) input.value = String(values[i]);
  find("button", HTMLElement, row).addEventListener("click", () => {
    row.remove();
    addPrior.focus();
    void ask();
  });
  return row;
}

/** Reads the rows that name a coefficient, and gives each the pointer that its errors will have. */
function readPriors() {
  const read = new Map();
  for (const row of priors.querySelectorAll("div")) {
    const [coefficient, mean, sd] = row.querySelectorAll("input");
    const name = coefficient.value.trim();
    const pointer = `/prior/coefficients/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    row.dataset.pointer = pointer;
    if (read.has(name)) throw new Problem(`${name} has two priors: remove one.`, pointer);
    if (name) read.set(name, { mean: mean.valueAsNumber, sd: sd.valueAsNumber });
  }
  return read;
}

/** @returns {Body} */
function readRest() {
  try {
    const value = JSON.parse(rest.value.trim() || "{}");
    if (value?.constructor !== Object) throw new TypeError("it must be an object, in braces");
    return value;
  } catch (error) {
    throw new Problem(String(error), "/");
  }
}

/** @param {HTMLTextAreaElement} area */
const lines = (area) => area.value.split("\n").map((line) => line.trim()).filter(Boolean);

/** @returns {import("./request.js").Call} */
function readCall() {
  const body = readRest();
  const coefficients = readPriors();
  if (!regression.hidden) body.formula = formula.value;
  if (coefficients.size > 0) body.prior = { ...body.prior, coefficients: { ...body.prior?.coefficients, ...Object.fromEntries(coefficients) } };
  if (lines(constraints).length > 0) body.constraints = lines(constraints);
  if (lines(hypotheses).length > 0) body.hypotheses = lines(hypotheses);
  body.data ??= data;
  return { route: regression.hidden ? "v1/normal" : "v1/regression", body, file: file.files?.[0], token: token.value.trim() };
}

function clearError() {
  document.querySelector("#error")?.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

/** Shows an error at the field whose pointer is the longest start of its own. @param {unknown} error */
function showError(error) {
  const { message, pointer } = error instanceof Problem ? error : { message: `The request failed: ${error}`, pointer: "" };
  let place = results;
  for (const field of form.querySelectorAll("div")) {
    const own = field.dataset.pointer;
    if (!own || own.length <= (place.dataset.pointer ?? "").length) continue;
    if (own === "/" ? pointer.startsWith(own) : `${pointer}/`.startsWith(`${own}/`)) place = field;
  }
  clearError();
  const note = make("p", { id: "error", className: "error", role: "alert" }, [message]);
  status.textContent = "No answer to this request";
  if (place === results) {
    summary.before(note);
    return;
  }
  place.append(note);
  if (place.hidden) {
    place.hidden = false;
    find("input", HTMLElement, place).focus();
  }
  for (const input of place.querySelectorAll("input, textarea")) {
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-describedby", note.id);
  }
}

/** @param {import("./request.js").Call} call @param {AbortSignal} signal */
async function showSummary(call, signal) {
  const reply = await (await send(call, "", signal)).text();
  kinds.hidden = plot.hidden = Boolean(call.body.by); // A plot is of one model.
  whole.textContent = reply;
  if (call.body.by) {
    summary.replaceChildren(...tablesByLevel(reply.split("\n").filter(Boolean)));
    status.textContent = `A model for each ${call.body.by}`;
    return;
  }
  /** @type {import("./results.js").Summary} */
  const answer = JSON.parse(reply);
  summary.replaceChildren(...tables(answer));
  whole.textContent = JSON.stringify(answer, null, 2);
  status.textContent = `${answer.n} observations${answer.dropped ? `, ${answer.dropped} dropped` : ""} · method: ${answer.method}`;
  find("#names", HTMLElement).replaceChildren(...Object.keys(answer.parameters ?? {}).map((value) => make("option", { value })));
}

/** An SVG in an img can run nothing. @param {import("./request.js").Call} call @param {AbortSignal} signal */
async function showPlot(call, signal) {
  const kind = find("#kinds :checked", HTMLInputElement).value;
  const query = new URLSearchParams(kind === "fit" ? { kind, x: predictor.value.trim() } : { kind });
  try {
    const src = URL.createObjectURL(await (await send(call, `/plot?${query}`, signal)).blob());
    const old = plot.querySelector("img");
    plot.replaceChildren(make("img", { src, alt: `Plot of the posterior: ${kind}` }));
    if (old) URL.revokeObjectURL(old.src);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    plot.replaceChildren(make("p", { className: "hint" }, [`Cannot draw this: ${error.message}`]));
  }
}

/** Drops the request under way, whose answer is no longer wanted. */
function forget() {
  clearTimeout(pause);
  asking.abort();
  summarized = false;
  results.classList.add("stale");
  command.hidden = true;
}

/** @param {boolean} plotOnly */
async function ask(plotOnly = false) {
  forget();
  asking = new AbortController();
  const { signal } = asking;
  try {
    const call = readCall();
    if (call.body.formula === "") {
      clearError();
      status.textContent = "Write a formula to begin";
      return;
    }
    if (!plotOnly) await showSummary(call, signal);
    summarized = true;
    clearError();
    if (!plot.hidden) await showPlot(call, signal);
    results.classList.remove("stale");
  } catch (error) {
    if (!signal.aborted) showError(error);
  }
}

function useExample() {
  const chosen = examples[example.selectedIndex];
  file.value = "";
  question.textContent = chosen.question;
  fill(chosen.request);
  void ask();
}

async function useFile() {
  const chosen = file.files?.[0];
  if (!chosen) return;
  if (!ownFile.selected) fill({ formula: "" }); // One file after another keeps the model.
  ownFile.selected = true;
  question.textContent = preview.textContent = "";
  formula.focus();
  void ask();
  if (/\.(csv|tsv|txt)$/i.test(chosen.name)) preview.textContent = (await chosen.slice(0, 4096).text()).split("\n", 4).join("\n");
}

async function copy() {
  try {
    command.textContent = curl(readCall());
  } catch (error) {
    showError(error);
    return;
  }
  command.hidden = false;
  try {
    await navigator.clipboard.writeText(command.textContent);
    status.textContent = "Copied";
  } catch { // Browsers keep the clipboard from pages that are not on HTTPS or localhost.
    getSelection()?.selectAllChildren(command);
    status.textContent = "The command is selected: copy it";
  }
}

form.addEventListener("input", ({ target }) => {
  if (target === example || target === file) return;
  forget();
  pause = setTimeout(ask, 300);
});
form.addEventListener("submit", (event) => event.preventDefault());
example.addEventListener("change", useExample);
file.addEventListener("change", useFile);
addPrior.addEventListener("click", () => find("input", HTMLElement, priors.appendChild(priorRow(["", 0, 1]))).focus());
kinds.addEventListener("change", () => ask(summarized));
find("#copy", HTMLElement).addEventListener("click", copy);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  file.files = event.dataTransfer.files;
  void useFile();
});

example.append(...examples.map(({ name, title }) => make("option", { value: name }, [title])), ownFile);
useExample();
