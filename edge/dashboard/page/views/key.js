// One key of any type, a page at a time.

import { addressOf, data, pairs } from "../data.js";
import { badge, button, card, facts, h, note, problem, table, update } from "../dom.js";
import { bytes, exact, ttl } from "../format.js";

/** @import { Client } from "../../../js/core/index.js" */
/** @import { Word } from "../../../js/core/values.js" */
/** @import { Child } from "../dom.js" */
/** @import { BrinkNode } from "../node.js" */

/**
 * How to read a type. A page starts at a place, which is undefined for the first, and returns the next one's if there is one.
 * @typedef {object} Reader
 * @property {string} length The command that counts it.
 * @property {Parameters<typeof table>[0]} columns
 * @property {(client: Client, key: Word, place: any) => Promise<{rows: Child[][], next: unknown}>} page
 */

const PAGE_ITEMS = 100;
const PAGE_BYTES = 8192;

/** Reads by position. It asks for one too many, to learn whether there is a next page. @param {string} command @param {(item: any, index: number) => Child[]} row @param {string[]} options @returns {Reader["page"]} */
const ranged = (command, row, ...options) => async (client, key, first = 0) => {
  const items = /** @type {any[]} */ (await client.call(command, key, first, first + PAGE_ITEMS, ...options));
  return { rows: items.slice(0, PAGE_ITEMS).map((item, i) => row(item, first + i)), next: items.length > PAGE_ITEMS ? first + PAGE_ITEMS : undefined };
};

/** @param {string} command @param {number} width @returns {Reader["page"]} */
const scanned = (command, width) => async (client, key, cursor = "0") => {
  const [next, words] = /** @type {[string, Word[]]} */ (await client.call(command, key, cursor, "COUNT", PAGE_ITEMS));
  return { rows: words.flatMap((_, i) => (i % width === 0 ? [words.slice(i, i + width).map((word) => data(word))] : [])), next: next === "0" ? undefined : next };
};

/** @type {Record<string, Reader>} */
const READERS = {
  string: {
    length: "STRLEN",
    columns: { Offset: "tight", Value: "" },
    async page(client, key, first = 0) {
      const [text, length] = /** @type {[Word, number]} */ (await Promise.all([client.call("GETRANGE", key, first, first + PAGE_BYTES - 1), client.call("STRLEN", key)]));
      return { rows: [[exact(first), data(text, PAGE_BYTES)]], next: first + PAGE_BYTES < length ? first + PAGE_BYTES : undefined };
    },
  },
  hash: { length: "HLEN", columns: { Field: "", Value: "" }, page: scanned("HSCAN", 2) },
  list: { length: "LLEN", columns: { Index: "tight", Element: "" }, page: ranged("LRANGE", (element, i) => [exact(i), data(element)]) },
  set: { length: "SCARD", columns: { Member: "" }, page: scanned("SSCAN", 1) },
  zset: {
    length: "ZCARD",
    columns: { Rank: "tight", Member: "", Score: "number" },
    page: ranged("ZRANGE", ([member, score], i) => [exact(i), data(member), String(score)], "WITHSCORES"),
  },
  stream: {
    length: "XLEN",
    columns: { "ID, newest first": "tight", Fields: "" },
    async page(client, key, newest = "+") {
      const entries = /** @type {[string, Word[]][]} */ (await client.call("XREVRANGE", key, newest, "-", "COUNT", PAGE_ITEMS + 1));
      return { rows: entries.slice(0, PAGE_ITEMS).map(([id, fields]) => [data(id), pairs(fields)]), next: entries[PAGE_ITEMS]?.[0] };
    },
  },
};

export const TYPES = Object.keys(READERS);

/** @param {BrinkNode} node @param {Word} key @param {() => void} onDeleted */
export function keyCard(node, key, onDeleted) {
  const [summary, contents, number] = [h("div"), h("div", { class: "scroll" }), note()];
  const tail = h("a", { href: addressOf("stream", key, node.space), hidden: "" }, "Tail");
  /** Where each page up to the shown one starts. @type {unknown[]} */
  const places = [undefined];
  /** @type {unknown} */
  let following;
  const previous = button("Previous", () => places.length > 1 && (places.pop(), load()));
  const next = button("Next", () => following !== undefined && (places.push(following), load()));
  const pager = h("div", { class: "row", hidden: "" }, previous, next, number);
  const fail = (/** @type {unknown} */ error) => update(contents, problem(error));

  async function load() {
    following = undefined;
    try {
      const client = await node.client();
      const type = /** @type {string} */ (await client.call("TYPE", key));
      const reader = READERS[type];
      tail.hidden = type !== "stream";
      if (!reader) {
        pager.hidden = true;
        update(summary);
        return update(contents, note(type === "none" ? "There is no such key." : `It is of type ${type}. Use the console.`));
      }
      const [pttl, length, memory] = (await client.pipeline([["PTTL", key], [reader.length, key], ["MEMORY", "USAGE", key]])).map(Number);
      update(summary, facts({ Type: badge(type, type), TTL: ttl(pttl), Length: exact(length), Memory: bytes(memory) }));
      const page = await reader.page(client, key, places.at(-1));
      following = page.next;
      update(contents, table(reader.columns, page.rows, "Nothing on this page."));
      update(number, `Page ${places.length}${following === undefined ? ", the last" : ""}`);
      pager.hidden = places.length === 1 && following === undefined;
    } catch (error) {
      fail(error);
    }
  }

  const remove = async () => {
    if (!confirm("Delete this key? It cannot be undone.")) return;
    await node.client().then((client) => client.call("DEL", key)).then(onDeleted).then(load, fail);
  };
  load();
  return card([data(key), tail, button("Reload", load), button("Delete", remove, "danger")], summary, contents, pager);
}
