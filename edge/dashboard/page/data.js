// Users' keys and values on the page.

import { h, note } from "./dom.js";
import { join, pieces } from "./words.js";

/** @import { Word } from "../../js/core/values.js" */

/** A table shows this much of each word, and of each stream entry. */
const CELL_LENGTH = 1000;
const CELL_PAIRS = 100;

/** Shows a word as text, with its escapes marked so that they differ from a backslash in it. @param {Word} word @param {number} [limit] */
export function data(word, limit = CELL_LENGTH) {
  const shown = pieces(word.slice(0, limit)).map((piece, i) => (i % 2 === 0 ? piece : h("span", { class: "escape" }, piece)));
  const remark = word.length > limit ? " … and more" : word.length === 0 ? "(empty)" : undefined;
  return h("span", { class: "data" }, ...shown, remark ? h("span", { class: "note" }, remark) : "");
}

/** Shows names and values that alternate. @param {Word[]} fields */
export function pairs(fields) {
  const lines = fields.flatMap((name, i) => (i % 2 === 0 ? h("div", {}, h("span", { class: "note" }, data(name)), " ", data(fields[i + 1])) : []));
  return h("div", { class: "pairs" }, ...lines.slice(0, CELL_PAIRS), lines.length > CELL_PAIRS ? note("… and more") : "");
}

/** Returns the address of a view that shows one key or script. @param {string} view @param {Word} name @param {number} [space] */
export const addressOf = (view, name, space) => `#${view}?${new URLSearchParams({ name: join([name]), ...(space === undefined ? {} : { space: String(space) }) })}`;

/** @param {Word} key @param {number} [space] */
export const keyLink = (key, space) => h("a", { href: addressOf("keys", key, space) }, data(key));
