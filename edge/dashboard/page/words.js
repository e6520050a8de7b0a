// Keys and values as text, and text as commands. Both use redis-cli's escapes.

import { fromBytes, toBytes } from "../../js/core/values.js";

/** @import { Value, Word } from "../../js/core/values.js" */

/** What would be invisible, or would reorder the text around it. */
const UNSEEN = /([\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+)/u;
/** @type {Record<string, number>} */
const ESCAPES = { n: 10, r: 13, t: 9, b: 8, a: 7 };

/** @param {Uint8Array} bytes */
const escaped = (bytes) => Array.from(bytes, (byte) => "\\" + (Object.keys(ESCAPES).find((name) => ESCAPES[name] === byte) ?? "x" + byte.toString(16).padStart(2, "0"))).join("");

/** Splits a word into pieces that are by turns plain text and escapes, starting with the first. @param {Word} word @returns {string[]} */
export function pieces(word) {
  if (typeof word === "string") return word.split(UNSEEN).map((piece, i) => (i % 2 === 0 ? piece : escaped(toBytes(piece))));
  const all = [""];
  for (let i = 0; i < word.length; ) {
    const length = word[i] < 0xc2 ? 1 : word[i] < 0xe0 ? 2 : word[i] < 0xf0 ? 3 : 4;
    const character = word[i] < 0x80 ? String.fromCharCode(word[i]) : length > 1 && fromBytes(word.subarray(i, i + length));
    const plain = typeof character === "string" && !UNSEEN.test(character);
    if (plain !== (all.length % 2 === 1)) all.push("");
    all[all.length - 1] += plain ? character : escaped(word.subarray(i, i + 1));
    i += plain ? length : 1;
  }
  return all;
}

/** Returns a word in quotes, as split reads it. @param {Word} word */
export const quote = (word) => `"${pieces(word).map((piece, i) => (i % 2 === 0 ? piece.replace(/["\\]/g, "\\$&") : piece)).join("")}"`;

/** Returns a line that split turns into these words. @param {Word[]} words */
export const join = (words) => words.map((word) => (typeof word === "string" && /^[!#-&(-[\]-~]+$/.test(word) ? word : quote(word))).join(" ");

/** Splits a line into words. Double quotes allow escapes such as \n and \xff, and single quotes only \'. @param {string} line @returns {Word[]} */
export function split(line) {
  const word = /\s*(?:"((?:[^"\\]|\\.)*)"|'((?:\\'|[^'])*)'|([^\s"']\S*))(?=\s|$)/sy;
  const words = [];
  for (const end = line.trimEnd().length; word.lastIndex < end; ) {
    const match = word.exec(line);
    if (!match) throw new SyntaxError("A quote is not closed, or is not followed by a space.");
    words.push(match[3] ?? match[2]?.replaceAll("\\'", "'") ?? unescape(match[1]));
  }
  return words;
}

/** @param {string} text */
function unescape(text) {
  const bytes = text.split(/\\(x[\da-fA-F]{2}|.)/su).flatMap((piece, i) => {
    if (i % 2 === 1 && piece.length === 3) return parseInt(piece.slice(1), 16);
    return (i % 2 === 1 && ESCAPES[piece]) || [...toBytes(piece)];
  });
  return fromBytes(Uint8Array.from(bytes));
}

/** More than this of a reply would only slow the page down. */
const MAX_ITEMS = 1000;
const MAX_LENGTH = 20_000;

/** Returns a reply as redis-cli would print it. @param {Value} value @returns {string} */
export function describe(value) {
  if (value === null) return "(nil)";
  if (value instanceof Error) return `(error) ${value.message}`;
  if (typeof value === "string" || value instanceof Uint8Array) return quote(value.slice(0, MAX_LENGTH)) + (value.length > MAX_LENGTH ? " … and more" : "");
  if (typeof value !== "object") return typeof value === "boolean" ? `(${value})` : String(value);

  const items = [...value].slice(0, MAX_ITEMS).map((item) => (value instanceof Map ? describePair(/** @type {Value[]} */ (item)) : describe(item)));
  const width = String(items.length).length;
  const lines = items.map((text, i) => `${String(i + 1).padStart(width)}${value instanceof Map ? "#" : ")"} ${indent(text, width + 2)}`);
  const unshown = (value instanceof Map ? value.size : value.length) - items.length;
  return lines.concat(unshown > 0 ? `… and ${unshown} more` : []).join("\n") || "(empty)";
}

/** @param {Value[]} pair */
function describePair([key, value]) {
  const start = `${describe(key)} => `;
  return start + indent(describe(value), start.length);
}

/** @param {string} text @param {number} columns */
const indent = (text, columns) => text.replaceAll("\n", "\n" + " ".repeat(columns));
