// The subprotocol brink.v1.
//
// Left to itself the library would drop a long string's byte order mark, and
// refuse a hash whose field is binary or named __proto__. So it hands over
// strings as bytes and map keys as numbers, and revive finishes the job.

import { Decoder, ExtData, encode } from "@msgpack/msgpack";
import { BrinkError, fromBytes, narrow } from "./core/values.js";

/** @import { Codec, Frame, Value } from "./core/values.js" */

/** Up to this length, ASCII is quicker to copy than to give to a TextDecoder. */
const SHORT_BYTES = 8;

/** @type {Codec} */
export const msgpack = {
  subprotocol: "brink.v1",

  encode(frames) {
    const arrayHeaderBytes = frames.length < 2 ** 4 ? 1 : frames.length < 2 ** 16 ? 3 : 5;
    return encode(frames).subarray(arrayHeaderBytes);
  },

  decode(/** @type {ArrayBuffer} */ message) {
    /** @type {unknown[]} */
    const keys = [];
    const decoder = new Decoder({
      useBigInt64: true,
      rawStrings: true,
      keyDecoder: { canBeCached: () => true, decode: (bytes, start, length) => /** @type {any} */ (bytes.subarray(start, start + length)) },
      mapKeyConverter: (key) => keys.push(key) - 1,
    });
    return Array.from(decoder.decodeMulti(message), (frame) => /** @type {Frame} */ (revive(frame, keys)));
  },
};

/** @param {any} value @param {unknown[]} keys @returns {Value} */
function revive(value, keys) {
  if (typeof value === "bigint") return narrow(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return shortASCII(value) ?? fromBytes(value);
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) value[i] = revive(value[i], keys);
    return value;
  }
  if (value instanceof ExtData) return new BrinkError(new TextDecoder().decode(/** @type {Uint8Array} */ (value.data)));
  return new Map(Object.entries(value).map(([number, inner]) => [revive(keys[Number(number)], keys), revive(inner, keys)]));
}

/** @param {Uint8Array} bytes */
function shortASCII(bytes) {
  if (bytes.length > SHORT_BYTES) return undefined;
  let text = "";
  for (let i = 0; i < bytes.length; i++) {
    if (bytes[i] > 0x7f) return undefined;
    text += String.fromCharCode(bytes[i]);
  }
  return text;
}
