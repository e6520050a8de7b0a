// The load of all 16,384 slots, in bands.

import { h, update } from "./dom.js";
import { exact, percent } from "./format.js";

export const SLOTS = 16384;
/** As in the style sheet. */
const COLUMNS = 32;
/** @type {Record<string, number>} */
const MOVES = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };

export function heatMap() {
  const grid = h("div", { class: "heat", tabindex: "0", role: "group", "aria-label": "Load by slot. The arrow keys choose a band." });
  const readout = h("span", { class: "grow" });
  const legend = h("div", { class: "row note" }, readout, "idle", h("span", { class: "scale" }), "busiest");
  /** @type {number[]} */
  let loads = [];
  /** @type {(load: number) => string} */
  let format = String;
  let chosen = -1;

  function draw() {
    const most = Math.max(0, ...loads);
    while (grid.children.length < loads.length) grid.append(h("i"));
    for (const [i, load] of loads.entries()) {
      const cell = /** @type {HTMLElement} */ (grid.children[i]);
      // The root keeps quiet bands visible beside a very hot one.
      cell.style.setProperty("--share", `${Math.round(100 * Math.sqrt(load / (most || 1)))}%`);
      cell.classList.toggle("chosen", i === chosen);
    }
    const band = chosen >= 0 ? chosen : loads.indexOf(most);
    const width = SLOTS / loads.length;
    const share = loads[band] / loads.reduce((a, b) => a + b, 0);
    const text = `${chosen >= 0 ? "Slots" : "Busiest: slots"} ${exact(band * width)}–${exact((band + 1) * width - 1)} · ${format(loads[band])} · ${percent(share)}`;
    update(readout, most > 0 ? text : "No key was used in the last ten seconds.");
  }

  /** @param {number} band */
  function choose(band) {
    chosen = band;
    readout.ariaLive = band >= 0 ? "polite" : "off";
    draw();
  }
  grid.addEventListener("pointerover", ({ target }) => target !== grid && choose([...grid.children].indexOf(/** @type {Element} */ (target))));
  grid.addEventListener("keydown", (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    const next = chosen < 0 ? 0 : chosen + MOVES[event.key];
    if (next in loads) choose(next);
  });
  for (const type of ["pointerleave", "blur"]) grid.addEventListener(type, () => choose(-1));

  return {
    elements: [grid, legend],
    /** @param {number[]} bands @param {(load: number) => string} formatLoad */
    show(bands, formatLoad) {
      [loads, format] = [bands, formatLoad];
      draw();
    },
  };
}
