// Finds keys, a page at a time.

import { identify } from "../../../js/core/values.js";
import { keyLink } from "../data.js";
import { badge, button, card, field, form, h, note, problem, table, update } from "../dom.js";
import { exact, ttl } from "../format.js";
import { TYPES, keyCard } from "./key.js";

/** @import { Word } from "../../../js/core/values.js" */
/** @import { BrinkNode } from "../node.js" */

const PAGE_KEYS = 100;
/** A search for rare keys stops after this many calls, and can be continued. */
const SCANS_A_PAGE = 50;
const SCAN_COUNT = 2000;

/** @param {BrinkNode} node */
export function keysView(node) {
  const filter = field({ "aria-label": "Key, prefix or pattern", placeholder: "Key, prefix or pattern*" });
  const type = h("select", { "aria-label": "Type", onchange: search }, h("option", { value: "" }, "any type"), ...TYPES.map((name) => h("option", {}, name)));
  const [list, tally, detail] = [h("div", { class: "scroll" }), note(), h("div", { class: "stack" })];
  const more = button("More keys", () => loadPage());

  /** @type {{space?: number, pattern: string, type: string, cursor?: string, unshown: Word[], found: Map<string, [Word, string, number]>} | undefined} */
  let current;
  /** @type {string | undefined} */
  let chosen;

  function draw() {
    if (!current) return;
    const { found, space, cursor, unshown } = current;
    const rows = [...found].map(([name, [key, kind, pttl]], i) => {
      const link = keyLink(key, space);
      link.tabIndex = i === 0 ? 0 : -1;
      link.ariaCurrent = name === chosen ? "true" : null;
      return [badge(kind, kind), link, ttl(pttl)];
    });
    more.hidden = cursor === "0" && unshown.length === 0;
    update(list, table({ Type: "tight", Key: "", TTL: "number" }, rows, more.hidden ? "No key matches." : "None so far."));
    update(tally, `${exact(found.size)}${more.hidden ? "" : " so far"}`);
  }

  function search() {
    const literal = !/[*?[]/.test(filter.value);
    const pattern = literal ? filter.value.replaceAll("\\", "\\\\") + "*" : filter.value;
    current = { space: node.space, pattern, type: type.value, unshown: literal && filter.value ? [filter.value] : [], found: new Map() };
    return loadPage();
  }

  async function loadPage() {
    const page = current;
    if (!page) return;
    try {
      const client = await node.client();
      let refusal;
      for (let scans = 0; page.cursor !== "0" && page.unshown.length < PAGE_KEYS && scans < SCANS_A_PAGE && !refusal; scans++) {
        const options = ["MATCH", page.pattern, "COUNT", scans === 0 ? PAGE_KEYS : SCAN_COUNT, ...(page.type ? ["TYPE", page.type] : [])];
        const [reply] = /** @type {([string, Word[]] | Error)[]} */ (await client.pipeline([["SCAN", page.cursor ?? "0", ...options]]));
        if (reply instanceof Error) refusal = reply;
        else [page.cursor, page.unshown] = [reply[0], page.unshown.concat(reply[1])];
      }
      const keys = page.unshown.splice(0, PAGE_KEYS).sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
      const replies = await client.pipeline(keys.flatMap((key) => [["TYPE", key], ["PTTL", key]]));
      for (const [i, key] of keys.entries()) {
        const kind = replies[2 * i] instanceof Error ? "unknown" : String(replies[2 * i]);
        if (kind !== "none" && [kind, ""].includes(page.type)) page.found.set(identify(key), [key, kind, Number(replies[2 * i + 1])]);
      }
      if (page !== current) return;
      draw();
      if (refusal) list.append(problem(refusal));
    } catch (error) {
      if (page === current) update(list, problem(error));
    }
  }

  // The list is one stop for Tab, or the value would be a hundred presses away.
  list.addEventListener("keydown", (event) => {
    const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (step === 0) return;
    event.preventDefault();
    const links = [...list.querySelectorAll("a")];
    links[links.findIndex((link) => link === event.target) + step]?.focus();
  });

  const finder = form("row", search, filter, type, h("button", { class: "primary" }, "Find"));
  return {
    element: h("div", { class: "columns browser" }, card(["Keys", tally], finder, list, more), detail),
    /** @param {Word} [key] */
    open(key) {
      chosen = key === undefined ? undefined : identify(key);
      const forget = () => (current?.found.delete(chosen ?? ""), draw());
      detail.replaceChildren(key === undefined ? card("Value", note("Choose a key to see what it holds.")) : keyCard(node, key, forget));
      return current && current.space === node.space && key !== undefined ? draw() : search();
    },
  };
}
