// A stream's entries, as they are added.

import { addressOf, data, pairs } from "../data.js";
import { badge, button, card, field, form, h, note, problem, table, update } from "../dom.js";
import { clock, exact } from "../format.js";
import { join, split } from "../words.js";

/** @import { Word } from "../../../js/core/values.js" */
/** @import { BrinkNode } from "../node.js" */

/** @typedef {{id: string, fields: Word[], gap?: boolean, reset?: boolean}} Line */

const EARLIER_ENTRIES = 20;
const KEPT_ENTRIES = 100;
/** However fast entries come, the table changes only this often. */
const DRAW_MS = 200;

/** @param {BrinkNode} node */
export function streamView(node) {
  const name = field({ "aria-label": "The stream's key", placeholder: "The stream's key", required: "" });
  const [list, tally] = [h("div"), note()];
  let tailing = new AbortController();
  /** @type {Line[]} */
  let lines = [];
  let [added, paused, planned] = [0, false, false];

  const pause = button("Pause", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    draw();
  });

  function draw() {
    planned = false;
    if (tailing.signal.aborted) return;
    update(tally, `${exact(added)} new`);
    if (paused) return;
    const rows = lines.toReversed().map(({ id, fields, gap, reset }) => [
      clock(parseInt(id)),
      data(id),
      h("div", {}, pairs(fields), gap ? badge(reset ? "the stream started over here" : "entries before this were trimmed away unseen", "warn") : ""),
    ]);
    update(list, table({ Time: "tight", ID: "tight", Fields: "" }, rows, "Waiting for the first entry."));
  }

  /** @param {Word} key @param {AbortSignal} signal */
  async function tail(key, signal) {
    const client = await node.client();
    const earlier = /** @type {[string, Word[]][]} */ (await client.send(["XREVRANGE", key, "+", "-", "COUNT", EARLIER_ENTRIES], { signal }));
    [lines, added] = [earlier.toReversed().map(([id, fields]) => ({ id, fields })), 0];
    draw();
    for await (const entry of client.follow(key, earlier[0]?.[0] ?? "0", { signal })) {
      if (lines.push(entry) > KEPT_ENTRIES) lines.shift();
      added++;
      if (!planned) setTimeout(draw, DRAW_MS);
      planned = true;
    }
  }

  /** @param {Word} [key] */
  function open(key) {
    tailing.abort();
    pause.hidden = key === undefined;
    update(tally);
    if (key === undefined) return update(list, note("Name a stream to see its entries as they are added. It need not exist yet."));
    const { signal } = (tailing = new AbortController());
    name.value = join([key]);
    if (paused) pause.click();
    tail(key, signal).catch((error) => signal.aborted || update(list, problem(error)));
  }

  function submit() {
    try {
      const key = name.value.startsWith('"') ? split(name.value)[0] : name.value;
      history.pushState(null, "", addressOf("stream", key, node.space));
      open(key);
    } catch (error) {
      update(list, problem(error));
    }
  }

  return {
    element: card(["Entries, newest first", tally, pause], form("row", submit, name, h("button", { class: "primary" }, "Tail")), list),
    leave: () => tailing.abort(),
    open,
  };
}
