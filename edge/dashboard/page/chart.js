// A figure now, over a chart of its past.

import { h, update } from "./dom.js";
import { clock, span } from "./format.js";

/** @import { Sample } from "./figures.js" */

/**
 * @typedef {object} Plan
 * @property {string} title
 * @property {string} tone A colour.
 * @property {string} unit
 * @property {(value: number) => string} format
 * @property {(sample: Sample) => number} value
 * @property {(sample: Sample) => string} remark
 * @property {(sample: Sample) => number} [second] Another line.
 * @property {(sample: Sample) => number} [ceiling] The top of the scale, unless it is 0.
 * @property {boolean} [limited] The ceiling is a limit.
 * @property {boolean} [logarithmic] So that one slow moment does not flatten the rest.
 */

/** The time axis grows by these steps. */
const STEP_MS = 60_000;
/** A line is broken where readings are further apart. */
const GAP_MS = 3500;
const SIZE = 100;

/** Returns the first of 1, 2, 5, 10 and so on that is at least a value. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  return element;
}

/** Returns the unbroken runs of a line, as points. @param {Sample[]} samples @param {(sample: Sample) => [number, number]} place */
function runsOf(samples, place) {
  /** @type {[number, number][][]} */
  const runs = [];
  let last = -Infinity;
  for (const sample of samples) {
    const point = place(sample);
    if (!Number.isFinite(point[1])) continue;
    if (sample.at - last > GAP_MS) runs.push([point]); // Twice, so that a lone point is a dot.
    runs[runs.length - 1].push(point);
    last = sample.at;
  }
  return runs;
}

/** @param {Plan} plan */
export function chart(plan) {
  const [headline, remark, top, times] = ["headline", "note", "top", "times"].map((kind) => h("div", { class: kind }));
  const svg = shape("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", "aria-hidden": "true" });
  const plot = h("div", { class: "plot", tabindex: "0", role: "group", "aria-label": `${plan.title} over time. The arrow keys show earlier readings.` }, top, svg, times);
  const element = h("section", { class: "card chart", style: { "--tone": plan.tone } }, h("h2", {}, plan.title), headline, remark, plot);

  /** @type {Sample[]} */
  let samples = [];
  /** The one under the pointer. @type {Sample | undefined} */
  let chosen;
  let [start, length] = [0, STEP_MS];

  function draw() {
    const latest = samples.at(-1);
    const shown = chosen ?? latest;
    update(headline, shown ? plan.format(plan.value(shown)) : "–", h("small", {}, plan.unit));
    update(remark, shown ? plan.remark(shown) : "");

    const values = samples.flatMap((sample) => [plan.value(sample), plan.second?.(sample) ?? 0]).filter(Number.isFinite);
    const ceiling = (latest && plan.ceiling?.(latest)) || 0;
    const scale = ceiling ? Math.max(ceiling, ...values) : roundUp(Math.max(0, ...values));
    const x = (/** @type {Sample} */ sample) => (SIZE * (sample.at - start)) / length;
    const height = plan.logarithmic ? Math.log1p : Number;
    const y = (/** @type {number} */ value) => SIZE * (1 - height(value) / height(scale));
    const [main, second] = [plan.value, plan.second ?? (() => NaN)].map((value) => runsOf(samples, (sample) => [x(sample), y(value(sample))]));
    const limited = plan.limited && ceiling > 0;
    const paths = {
      rules: `${limited ? "" : `M0 0H${SIZE}`}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}`,
      limit: limited ? `M0 ${y(ceiling)}H${SIZE}` : "",
      area: main.map((run) => `M${run[0][0]} ${SIZE}L${run.join(" ")}V${SIZE}`).join(""),
      second: second.map((run) => `M${run.join(" ")}`).join(""),
      line: main.map((run) => `M${run.join(" ")}`).join(""),
      cursor: chosen ? `M${x(chosen)} 0V${SIZE}` : "",
    };
    svg.replaceChildren(...Object.entries(paths).map(([kind, d]) => shape("path", { class: kind, d })));
    update(top, limited ? `limit ${plan.format(ceiling)}` : plan.format(scale) + (plan.logarithmic ? ", log scale" : ""));
    update(times, h("span", {}, `${span(length)} ago`), h("span", {}, chosen ? clock(chosen.at) : "now"));
  }

  /** @param {Sample} [sample] */
  function choose(sample) {
    chosen = sample;
    draw();
  }
  plot.addEventListener("pointermove", (event) => {
    const { left, width } = svg.getBoundingClientRect();
    choose(samples.find(({ at }) => at >= start + (length * (event.clientX - left)) / width));
  });
  plot.addEventListener("keydown", ({ key }) => {
    const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
    if (step !== 0) choose(samples[Math.max(0, (chosen ? samples.indexOf(chosen) : samples.length) + step)]);
  });
  for (const type of ["pointerleave", "blur"]) plot.addEventListener(type, () => choose());

  return {
    element,
    /** @param {Sample[]} history */
    show(history) {
      samples = history;
      const end = history.at(-1)?.at ?? 0;
      length = STEP_MS * Math.max(1, Math.ceil((end - (history[0]?.at ?? 0)) / STEP_MS));
      start = end - length;
      draw();
    },
  };
}
