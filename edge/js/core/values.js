// What goes to a node and comes back, whichever codec carries it.

/** @typedef {string | number | bigint | Uint8Array} Argument */

/** @typedef {string | Uint8Array} Word Text, or bytes. A reply is bytes only if it is not UTF-8. */

/**
 * A reply. An integer is a bigint only if a number cannot hold it.
 * @typedef {Word | number | bigint | boolean | null | BrinkError | Value[] | Map<Value, Value>} Value
 */

/** @typedef {[name: string, id: number, ...rest: any[]]} Frame */

/**
 * @typedef {object} Codec
 * @property {string} subprotocol
 * @property {(frames: Frame[]) => string | Uint8Array<ArrayBuffer>} encode
 * @property {(message: any) => Frame[]} decode Takes a string or an ArrayBuffer, as its subprotocol has it.
 */

/** The node ends a session that exceeds these, with the calls of all who share it. */
const MAX_WORDS = 2 ** 20;
const MAX_COMMAND_BYTES = 2 ** 29 + 2 ** 16;

/** An error from the node, or about the connection to it. */
export class BrinkError extends Error {
  /** @param {string} message @param {ErrorOptions} [options] */
  constructor(message, options) {
    super(message, options);
    this.name = "BrinkError";
    /** The message's first word, such as WRONGTYPE, TRYAGAIN or UNKNOWN. */
    this.code = message.split(" ", 1)[0];
  }
}

/** Returns an error that says what a cause has led to. @param {string} message @param {Error} cause */
export const because = (message, cause) => new BrinkError(`${message}: ${cause.message}`, { cause });

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Returns the exact bytes of a reply, which is a string whenever they are UTF-8. @param {Word} word @returns {Uint8Array} */
export const toBytes = (word) => (typeof word === "string" ? encoder.encode(word) : word);

/** Returns bytes as a node would send them: as text if they are UTF-8, else as a copy. @param {Uint8Array} bytes @returns {Word} */
export function fromBytes(bytes) {
  try {
    return decoder.decode(bytes);
  } catch {
    return new Uint8Array(bytes);
  }
}

/** @param {bigint} integer */
export const narrow = (integer) => (Number.isSafeInteger(Number(integer)) ? Number(integer) : integer);

/** Returns a copy of a command, as words. @param {readonly unknown[]} args @returns {Word[]} */
export function spell(args) {
  if (!Array.isArray(args) || args.length === 0) throw new TypeError("a command is an array that starts with its name");
  const words = args.map(spellOne);
  if (words.length > MAX_WORDS || weigh(words) > MAX_COMMAND_BYTES) throw new RangeError(`a command has at most ${MAX_WORDS} words and 512 MiB`);
  return words;
}

/** @param {unknown} arg @param {number} index @returns {Word} */
function spellOne(arg, index) {
  if (typeof arg === "string") return arg.toWellFormed();
  if (typeof arg === "bigint" || Number.isFinite(arg)) return String(arg);
  if (arg === Infinity) return "inf";
  if (arg === -Infinity) return "-inf";
  if (arg instanceof Uint8Array) return new Uint8Array(arg);
  const kind = arg === null || typeof arg === "number" ? arg : `of type ${typeof arg}`;
  throw new TypeError(`argument ${index} is ${kind}: pass a string, a number, a bigint or a Uint8Array`);
}

/** Returns about how many bytes words take. @param {Word[]} words */
export function weigh(words) {
  let bytes = 0;
  for (const word of words) bytes += word.length;
  return bytes;
}

/** Returns a word in lower case, to compare with names. @param {Word | undefined} word */
export const lower = (word = "") => String(typeof word === "string" ? word : fromBytes(word)).toLowerCase();

/** Returns a string that two words share only if they have the same bytes. @param {Word} word */
export function identify(word) {
  const canonical = typeof word === "string" ? word : fromBytes(word);
  return typeof canonical === "string" ? canonical : "\ud800" + canonical.join(); // No UTF-8 decodes to half a pair.
}
