// Throughput, latency, hit rate and memory, and where the load falls.

import { chart } from "../chart.js";
import { keyLink } from "../data.js";
import { card, choice, h, meter, note, problem, table, update } from "../dom.js";
import { bytes, count, exact, micros, percent } from "../format.js";
import { heatMap } from "../heatmap.js";
import { isOutage } from "../node.js";

/** @import { Word } from "../../../js/core/values.js" */
/** @import { Plan } from "../chart.js" */
/** @import { Sample } from "../figures.js" */
/** @import { BrinkNode } from "../node.js" */

/** @type {Plan[]} */
const CHARTS = [
  { title: "Throughput", tone: "var(--accent)", unit: "commands/s", format: count, value: (s) => s.throughput, remark: (s) => `${count(s.errors)} errors/s` },
  {
    title: "Latency", tone: "var(--violet)", unit: "mean", format: micros, value: (s) => s.mean, second: (s) => s.p99, logarithmic: true,
    remark: (s) => (s.p99 ? `99% within ${micros(s.p99)}` : "inside the node"),
  },
  { title: "Hit rate", tone: "var(--blue)", unit: "", format: percent, value: (s) => s.hitRate, ceiling: () => 1, remark: (s) => `of ${count(s.reads)} reads/s` },
  {
    title: "Memory", tone: "var(--amber)", unit: "", format: bytes, value: (s) => s.used, ceiling: (s) => s.limit, limited: true,
    remark: (s) => `${s.limit ? percent(s.used / s.limit) + " full" : "no limit"} · ${count(s.evictions)} evicted/s`,
  },
];

/** In the order of a load in HOTKEYS RECENT. Each formats an amount for a second. */
const MEASURES = Object.entries({ Requests: count, Time: micros, Bytes: bytes }).map(([name, format]) => ({ name, format: (/** @type {number} */ n) => `${format(n)}/s` }));
const ROWS = 10;

/** @param {BrinkNode} node */
export function overview(node) {
  const charts = CHARTS.map(chart);
  const heat = heatMap();
  const [noFigures, noLoad, hotKeys, commands] = [h("div"), h("div"), h("div"), h("div")];
  const chartRow = h("div", { class: "columns charts" }, ...charts.map(({ element }) => element));
  const commandCard = card("Commands", commands);
  let measure = 0;

  const measures = choice("Measure of load", MEASURES.map(({ name }) => name), (chosen) => {
    measure = chosen;
    showLoad();
  });
  const loadRow = h("div", { class: "columns" }, card(["Slots", measures], ...heat.elements), card(["Hot keys", note("last 10 s, sampled")], hotKeys));

  /** @param {Map<string, any>} recent */
  function drawLoad(recent) {
    const { name, format } = MEASURES[measure];
    const perSecond = (/** @type {number[]} */ load) => load[measure] / (Math.max(recent.get("window-ms"), 1000) / 1000);
    heat.show(recent.get("bands").map(perSecond), format);
    const keys = /** @type {[Word, number, number[]][]} */ (recent.get("keys")).sort((a, b) => b[2][measure] - a[2][measure]).slice(0, ROWS);
    const rows = keys.map(([key, space, load]) => {
      const share = load[measure] / recent.get("total")[measure];
      return [keyLink(key, space), String(space), format(perSecond(load)), meter(load[measure] / keys[0][2][measure], percent(share))];
    });
    update(hotKeys, table({ Key: "line", Space: "number", [name]: "number", Share: "number" }, rows, "No key was used in the last ten seconds."));
  }

  async function showLoad() {
    try {
      drawLoad(await node.poll("HOTKEYS", "RECENT"));
      update(noLoad);
    } catch (error) {
      if (!isOutage(error)) update(noLoad, card("Slots and hot keys", problem(error)));
    }
    loadRow.hidden = noLoad.hasChildNodes();
    noLoad.hidden = !loadRow.hidden;
  }

  return {
    element: h("div", { class: "stack" }, noFigures, chartRow, noLoad, loadRow, commandCard),
    refresh() {
      const refused = node.info instanceof Error;
      noFigures.hidden = !refused;
      chartRow.hidden = commandCard.hidden = refused;
      if (refused) update(noFigures, card("Figures", problem(node.info)));
      for (const one of charts) one.show(node.samples);
      update(commands, commandTable(node.samples.at(-1)));
      return showLoad();
    },
  };
}

/** @param {Sample} [sample] */
function commandTable(sample) {
  const busiest = (sample?.commands ?? []).filter(({ rate, failed }) => rate + failed > 0).sort((a, b) => b.rate - a.rate).slice(0, ROWS);
  const rows = busiest.map(({ name, rate, mean, failed, calls }) => [
    h("code", {}, name.replace("|", " ").toUpperCase()), meter(rate / busiest[0].rate || 0, count(rate)), micros(mean), count(failed), exact(calls),
  ]);
  return table({ Command: "", "Calls/s": "number", "Mean time": "number", "Errors/s": "number", "All calls": "number" }, rows, "No command ran in the last second.");
}
