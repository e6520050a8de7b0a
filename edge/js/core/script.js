import { BrinkError, toBytes } from "./values.js";

/** @import { Client } from "./client.js" */
/** @import { Argument, Value } from "./values.js" */

/** A Script is Lua whose source goes only to a node that lacks it. */
export class Script {
  #client;
  #source;
  /** Until it is known, the source is sent. A page that is not served securely has no SHA-1. @type {string | undefined} */
  #digest;

  /** @param {Client} client @param {string} source */
  constructor(client, source) {
    this.#client = client;
    this.#source = source;
    globalThis.crypto?.subtle?.digest("SHA-1", new Uint8Array(toBytes(source))).then((sum) => {
      this.#digest = Array.from(new Uint8Array(sum), (byte) => byte.toString(16).padStart(2, "0")).join("");
    });
  }

  /**
   * Runs the script with KEYS and ARGV.
   * @template [T=Value]
   * @param {readonly Argument[]} [keys] @param {readonly Argument[]} [args] @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<T>}
   */
  async run(keys = [], args = [], options) {
    if (!Array.isArray(keys) || !Array.isArray(args)) throw new TypeError("a script's keys and arguments are each an array");
    const rest = [keys.length, ...keys, ...args];
    if (this.#digest) {
      try {
        return await this.#client.send(["EVALSHA", this.#digest, ...rest], options);
      } catch (error) {
        if (!(error instanceof BrinkError && error.code === "NOSCRIPT")) throw error;
      }
    }
    return this.#client.send(["EVAL", this.#source, ...rest], options);
  }
}
