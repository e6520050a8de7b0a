// The page's connections to its node, and the figures that it has gathered.

import { BrinkError, connect } from "../../js/core/index.js";
import { Info, sampleBetween } from "./figures.js";

/** @import { Client } from "../../js/core/index.js" */
/** @import { Reading, Sample } from "./figures.js" */

/** The charts reach back this far. */
export const HISTORY_MS = 10 * 60_000;
/** A command that the node has refused is not polled for this long, so that it does not fill ACL LOG. */
const REFUSAL_MS = 60_000;

export class BrinkNode {
  /** @type {Sample[]} */
  samples = [];
  /** The latest INFO, or why there is none. @type {Info | Error} */
  info = new Info("");
  /** The one that the views work in, or undefined for the token's first. @type {number | undefined} */
  space;

  #token;
  /** Polling has a connection to itself, so that nothing typed into the page can stall it. */
  #polling;
  /** @type {Promise<Client> | undefined} */
  #working;
  /** @type {Reading | undefined} */
  #reading;
  /** @type {Map<string, {error: BrinkError, until: number}>} */
  #refusals = new Map();

  /** @param {string} token @param {Client} polling */
  constructor(token, polling) {
    this.#token = token;
    this.#polling = polling;
  }

  /** @param {string} token @param {(status: {connected: boolean, cause?: Error}) => void} onStatus */
  static async signIn(token, onStatus) {
    const node = new BrinkNode(token, await connect(new URL("ws", location.href), { token, onStatus }));
    await node.enter(0).catch(() => {}); // The token may be bound to another.
    return node;
  }

  /** Returns a client in the chosen space. */
  client() {
    return (this.#working ??= this.open(this.space).catch((error) => {
      this.#working = undefined;
      throw error;
    }));
  }

  /** Returns a new client, for the caller to close. @param {number | undefined} space */
  open(space) {
    return connect(new URL("ws", location.href), { token: this.#token, space });
  }

  /** Chooses a space, unless the node refuses it. @param {number | undefined} space */
  async enter(space) {
    const client = await this.open(space);
    this.#working?.then((old) => old.close()).catch(() => {});
    this.#working = Promise.resolve(client);
    this.space = space;
  }

  /** Runs a command that is asked again and again. @param {string[]} command @returns {Promise<any>} */
  async poll(...command) {
    const refusal = this.#refusals.get(command.join());
    if (refusal && refusal.until > Date.now()) throw refusal.error;
    return this.#polling.send(command).catch((error) => {
      if (error instanceof BrinkError && ["NOPERM", "ERR"].includes(error.code)) this.#refusals.set(command.join(), { error, until: Date.now() + REFUSAL_MS });
      throw error;
    });
  }

  /** Takes a reading. Without a connection, the last one stands. */
  async read() {
    try {
      const [text, histograms] = await Promise.all([this.poll("INFO", "all"), this.poll("LATENCY", "HISTOGRAM").catch(() => undefined)]);
      const reading = { info: new Info(text), histograms };
      const sample = this.#reading && sampleBetween(this.#reading, reading);
      this.info = reading.info;
      this.#reading = reading;
      if (sample) this.samples = [...this.samples.filter(({ at }) => at > sample.at - HISTORY_MS), sample];
    } catch (error) {
      if (!isOutage(error)) this.info = /** @type {Error} */ (error);
      this.#reading = undefined;
    }
  }
}

/** Reports whether an error says only that the node cannot be reached, as the page's alarm does. @param {any} error */
export const isOutage = (error) => ["TRYAGAIN", "UNKNOWN"].includes(error.code);
