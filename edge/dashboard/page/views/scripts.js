// What scripts cost, and an editor to try one.

import { addressOf, data } from "../data.js";
import { card, facts, field, form, h, meter, note, problem, table, update } from "../dom.js";
import { bytes, count, exact, micros, percent } from "../format.js";
import { isOutage } from "../node.js";
import { describe, split } from "../words.js";

/** @import { Word } from "../../../js/core/values.js" */
/** @import { BrinkNode } from "../node.js" */

const EXAMPLE = `-- What a key holds, and for how long.
return {
  redis.call('TYPE', KEYS[1]),
  redis.call('PTTL', KEYS[1]),
}`;
const DIGEST = /^[\da-f]{40}$/;

/** @param {BrinkNode} node */
export function scriptsView(node) {
  const [totals, busiest] = [h("div"), h("div")];
  const source = h("textarea", { "aria-label": "Lua source", spellcheck: "false", autocapitalize: "off" }, EXAMPLE);
  const [keys, args] = [field({ value: "user:1" }), field({})];
  const writes = h("select", { "aria-label": "What it may do" }, h("option", { value: "EVAL_RO" }, "Only read"), h("option", { value: "EVAL" }, "Read and write"));
  const [result, took] = [h("pre", { class: "well", role: "status" }), note()];

  async function run() {
    update(took, "Running…");
    const started = performance.now();
    let reply;
    try {
      const names = split(keys.value);
      reply = await (await node.client()).send([writes.value, source.value, names.length, ...names, ...split(args.value)]);
    } catch (error) {
      reply = /** @type {any} */ (error);
    }
    result.classList.toggle("problem", reply instanceof Error);
    update(result, describe(reply));
    update(took, `${micros(1000 * (performance.now() - started))}, there and back`);
  }
  source.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());

  const editor = form("stack editor", run,
    source,
    h("div", { class: "row" }, h("label", {}, "KEYS", keys), h("label", {}, "ARGV", args)),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Run"), writes, h("kbd", {}, "Ctrl Enter"), h("span", { class: "grow" }), took),
    result,
  );

  /** @param {Map<string, any>} recent */
  function drawBusiest(recent) {
    const scripts = /** @type {[Word, number, number[]][]} */ (recent.get("scripts")).sort((a, b) => b[2][1] - a[2][1]);
    const rows = scripts.map(([name, space, [calls, spent]]) => [
      DIGEST.test(String(name)) ? h("a", { href: addressOf("scripts", name, space), title: "Open in the editor" }, data(name.slice(0, 12))) : data(name),
      String(space),
      count(calls / (Math.max(recent.get("window-ms"), 1000) / 1000)),
      micros(spent / calls),
      meter(spent / recent.get("total")[1], percent(spent / recent.get("total")[1])),
    ]);
    update(busiest, table({ "Script or function": "line", Space: "number", "Calls/s": "number", Mean: "number", "Node's time": "number" }, rows, "No script ran in the last ten seconds."));
  }

  return {
    element: h("div", { class: "stack" }, card("Totals", totals), h("div", { class: "columns" }, card(["Busiest", note("last 10 s, sampled")], busiest), card("Try a script", editor))),
    refresh() {
      update(totals, node.info instanceof Error ? problem(node.info) : totalsOf(node.info));
      return node.poll("HOTKEYS", "RECENT").then(drawBusiest, (error) => isOutage(error) || update(busiest, problem(error)));
    },
    /** @param {Word} [digest] */
    async open(digest) {
      if (digest === undefined) return;
      const text = await (await node.client()).call("SCRIPT", "SHOW", digest);
      if (typeof text !== "string") throw new Error("That script is not UTF-8, so it cannot be edited here.");
      source.value = text;
      source.focus();
    },
  };
}

/** @param {import("../figures.js").Info} info */
function totalsOf(info) {
  const commands = info.records(/^cmdstat_((?:eval|evalsha|fcall)(?:_ro)?)$/);
  const total = (/** @type {string} */ name) => commands.reduce((sum, command) => sum + Number(command[name]), 0);
  return facts({
    Runs: exact(total("calls")),
    Failed: exact(total("failed_calls")),
    "Mean time": micros(total("usec") / total("calls")),
    Scripts: exact(info.number("number_of_cached_scripts")),
    Functions: exact(info.number("number_of_functions")),
    Source: bytes(info.number("used_memory_scripts")),
    Evicted: exact(info.number("evicted_scripts")),
  });
}
