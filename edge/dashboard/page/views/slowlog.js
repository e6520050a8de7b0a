// The latest slow commands.

import { data } from "../data.js";
import { button, card, h, note, problem, table, update } from "../dom.js";
import { clock, micros } from "../format.js";
import { isOutage } from "../node.js";
import { join } from "../words.js";

/** @import { Word } from "../../../js/core/values.js" */
/** @import { BrinkNode } from "../node.js" */

const ENTRIES = "128";

/** @param {BrinkNode} node */
export function slowLogView(node) {
  const [list, threshold] = [h("div"), note()];
  const fail = (/** @type {unknown} */ error) => isOutage(error) || update(list, problem(error));

  /** @param {[number, number, number, Word[], string, Word][]} entries */
  function draw(entries) {
    const rows = entries.map(([, at, spent, words, address, name]) => [clock(1000 * at), micros(spent), data(join(words)), data(name ? `${join([name])} ${address}` : address)]);
    update(list, table({ When: "tight", Took: "number", Command: "", Client: "tight" }, rows, "No command has been slow."));
  }
  const refresh = () => node.poll("SLOWLOG", "GET", ENTRIES).then(draw, fail);

  return {
    element: card(["Slow commands", threshold, button("Clear", () => node.poll("SLOWLOG", "RESET").then(refresh, fail))], list),
    refresh,
    async open() {
      const settings = await node.poll("CONFIG", "GET", "slowlog-log-slower-than").catch(() => undefined);
      const limit = Number(settings?.get("slowlog-log-slower-than"));
      update(threshold, limit < 0 ? "The log is off" : limit >= 0 ? `${micros(limit)} or longer` : "");
    },
  };
}
