// Loading a missing key once, however many want it.

import { identify, spell, toBytes } from "./values.js";
import { unlessAborted } from "./waiting.js";

/** @import { Client } from "./client.js" */
/** @import { Session } from "./session.js" */
/** @import { Argument, Word } from "./values.js" */

/** @typedef {{format?: "json" | "text" | "bytes", signal?: AbortSignal}} RememberOptions */

/** How long other callers wait for a loader, which may have died, before one of them loads. */
const LOAD_LIMIT_MS = 30_000;

/** How a loader's result is stored, or undefined if it cannot be, and how it is read. @type {Record<string, {store: (value: unknown) => Word | undefined, read: (word: Word) => any}>} */
const formats = {
  json: { store: (value) => (value instanceof Uint8Array ? undefined : JSON.stringify(value)), read: readJSON },
  text: { store: (value) => (typeof value === "string" ? value : undefined), read: (word) => (typeof word === "string" ? word : new TextDecoder().decode(word)) },
  bytes: { store: (value) => (value instanceof Uint8Array ? value : undefined), read: toBytes },
};

/** @param {Word} word */
function readJSON(word) {
  try {
    return JSON.parse(typeof word === "string" ? word : "");
  } catch (cause) {
    throw new TypeError('the key holds a value that is not JSON: ask for the format "text" or "bytes"', { cause });
  }
}

/** Loads are a client's calls of remember. */
export class Loads {
  #client;
  #open;
  /** @type {Session | undefined} */
  #claims;
  /** For each key that a caller is seeing to, what settles when it is done. @type {Map<string, Promise<void>>} */
  #turns = new Map();

  /** @param {Client} client @param {() => Session} open Starts a session that ends with the client. */
  constructor(client, open) {
    this.#client = client;
    this.#open = open;
  }

  /** @param {Argument} key @param {number} ttl @param {() => unknown} load @param {RememberOptions} options */
  async remember(key, ttl, load, { format = "json", signal }) {
    if (!Number.isSafeInteger(ttl) || ttl < 1) throw new RangeError(`the ttl is ${ttl}, and must be a whole number of milliseconds, at least 1`);
    if (!Object.hasOwn(formats, format)) throw new TypeError(`the format is ${format}, and must be json, text or bytes`);
    const { store, read } = formats[format];
    const loadWord = async () => {
      const word = store(await load());
      if (word === undefined) throw new TypeError(`the loader's result cannot be stored in the format "${format}"`);
      return word;
    };

    for (const name = identify(spell([key])[0]); ; ) {
      const value = /** @type {Word | null} */ (await this.#client.send(["GET", key], { signal }));
      if (value !== null) return read(value);
      // Waiting here spares the node a blocked client for each caller. They do
      // not share the loader's result, which a DEL may since have made stale.
      const turn = this.#turns.get(name);
      if (!turn) return read(await unlessAborted(this.#takeTurn(name, this.#claim(key, ttl, loadWord, signal)), signal));
      await unlessAborted(turn, signal);
    }
  }

  /** @param {string} name @param {Promise<Word>} outcome */
  #takeTurn(name, outcome) {
    const turn = new Promise((resolve) => {
      const end = () => {
        clearTimeout(limit);
        if (this.#turns.get(name) === turn) this.#turns.delete(name);
        resolve(undefined);
      };
      const limit = setTimeout(end, LOAD_LIMIT_MS);
      outcome.then(end, end);
    });
    this.#turns.set(name, turn);
    return outcome;
  }

  /** @param {Argument} key @param {number} ttl @param {() => Promise<Word>} load @param {AbortSignal} [signal] */
  async #claim(key, ttl, load, signal) {
    const claim = ["CLAIM", key, LOAD_LIMIT_MS];
    // The first tries share one socket, so only a key that another is loading takes its own.
    const atOnce = await (this.#claims ??= this.#open()).ask(["call", 0, spell([...claim, 1])]);
    const [outcome, word] = /** @type {Word[]} */ (atOnce ?? (await this.#client.send([...claim, 0], { signal })));
    if (outcome === "value") return word;
    try {
      const value = await load();
      await this.#client.call("FILL", key, word, value, ttl);
      return value;
    } catch (error) {
      await this.#client.call("UNCLAIM", key, word).catch(() => {}); // If this fails too, the right expires.
      throw error;
    }
  }
}
