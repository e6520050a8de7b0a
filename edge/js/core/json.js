// The subprotocol brink.v1.json, which needs no library.

import { BrinkError, narrow } from "./values.js";

/** @import { Codec, Frame, Value } from "./values.js" */

/** Bytes are turned into characters this many at a time, since each is an argument of a call. */
const CHUNK_BYTES = 8192;

/** @type {Record<string, (text: string) => Value>} */
const tags = {
  $base64: (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)),
  $double: (text) => Number(text.replace("inf", "Infinity")),
  $error: (text) => new BrinkError(text),
  $integer: (text) => narrow(BigInt(text)),
};

/** @type {Codec} */
export const json = {
  subprotocol: "brink.v1.json",
  encode: (frames) => frames.map((frame) => JSON.stringify(frame, (_, value) => (value instanceof Uint8Array ? tagBytes(value) : value))).join("\n"),
  decode: (/** @type {string} */ message) => /** @type {Frame[]} */ (message.split("\n").filter(Boolean).map(parse)),
};

/** @param {Uint8Array} bytes */
function tagBytes(bytes) {
  let characters = "";
  for (let i = 0; i < bytes.length; i += CHUNK_BYTES) characters += String.fromCharCode(...bytes.subarray(i, i + CHUNK_BYTES));
  return { $base64: btoa(characters) };
}

/** @param {string} text @returns {Value} */
const parse = (text) => revive(JSON.parse(/\d{16}/.test(text) ? tagLongIntegers(text) : text));

/** JSON.parse would round them. @param {string} text */
function tagLongIntegers(text) {
  const withoutInnerQuotes = text.replace(/\\./g, (escape) => (escape === '\\"' ? "\\u0022" : escape));
  return withoutInnerQuotes.replace(/"[^"]*"|[-\d][-+.\deE]*/g, (token) => (/^-?\d{16,}$/.test(token) ? `{"$integer":"${token}"}` : token));
}

/** @param {any} value @returns {Value} */
function revive(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(revive);
  const entries = Object.entries(value);
  if (entries.length === 1 && Object.hasOwn(tags, entries[0][0])) return tags[entries[0][0]](entries[0][1]);
  return new Map(entries.map(([key, inner]) => [key.startsWith("$") ? parse(key.slice(1)) : key, revive(inner)]));
}
