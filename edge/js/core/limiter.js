// The node's built-in rate limiters. All times are in milliseconds.

/** @import { Client } from "./client.js" */
/** @import { Argument } from "./values.js" */

/**
 * A kind of limiter, and its figures.
 * @typedef {object} Policy
 * @property {Argument[]} before The words before the key.
 * @property {number[]} after Those after it.
 * @property {number} quota In each window, in the long run.
 * @property {number} window
 */

/**
 * @typedef {object} Decision
 * @property {boolean} allowed
 * @property {number} remaining
 * @property {number} retryAfter After a refusal, how long to wait. It is negative if the cost can never be met.
 * @property {number} reset How long until the whole limit is available again.
 */

/** @param {Argument[]} before @param {number[]} after Ends with a count and its span of time. @returns {Policy} */
const policy = (before, ...after) => ({ before, after, quota: after[after.length - 2], window: after[after.length - 1] });

/** @param {string} name */
const builtIn = (name) => ["FCALL", "brink." + name, 1];

/** One fixed window across all nodes, which busy edges decide without a round trip. @param {number} limit @param {number} window */
export const quota = (limit, window) => policy(["QUOTA"], limit, window);

/** Admits limit in each window. @param {number} limit @param {number} window */
export const fixedWindow = (limit, window) => policy(builtIn("fixed_window"), limit, window);

/** Also counts the last window, by how much it overlaps one that ends now. @param {number} limit @param {number} window */
export const slidingWindow = (limit, window) => policy(builtIn("sliding_window"), limit, window);

/** Admits exactly limit in any window, and remembers each request for that. @param {number} limit @param {number} window */
export const slidingLog = (limit, window) => policy(builtIn("sliding_log"), limit, window);

/** Holds up to capacity tokens, and gains refill in each interval. @param {number} capacity @param {number} refill @param {number} interval */
export const tokenBucket = (capacity, refill, interval) => policy(builtIn("token_bucket"), capacity, refill, interval);

/** Admits count in each period, evenly spaced, with bursts of up to burst. @param {number} burst @param {number} count @param {number} period */
export const gcra = (burst, count, period) => policy(builtIn("gcra"), burst, count, period);

/** Rounds up, so that a client that obeys is not early. @param {number} ms */
const seconds = (ms) => Math.ceil(ms / 1000);

/** A Limiter applies a policy to each of many identities. */
export class Limiter {
  #client;
  #name;
  #policy;

  /** @param {Client} client @param {string} name @param {Policy} policy */
  constructor(client, name, policy) {
    this.#client = client;
    this.#name = name;
    this.#policy = policy;
  }

  /**
   * Charges an identity a cost, if it has that much left. If the node cannot decide, it throws.
   * @param {string | number} identity @param {number} [cost] @returns {Promise<Decision>}
   */
  async allow(identity, cost = 1) {
    if (typeof identity !== "string" && typeof identity !== "number") throw new TypeError(`the identity is ${identity}: pass a string or a number`);
    const { before, after, quota } = this.#policy;
    const reply = /** @type {number[]} */ (await this.#client.send([...before, `${this.#name}:${identity}`, ...after, cost])).map(Number);
    const allowed = reply[0] === 1;
    const never = reply.length === 3 && cost > quota; // QUOTA has one time, for both the reset and the retry.
    return { allowed, remaining: reply[1], retryAfter: allowed ? 0 : never ? -1 : reply[2], reset: reply[reply.length - 1] };
  }

  /** Returns RateLimit-Policy, RateLimit and, for a refusal, Retry-After. @param {Decision} decision @returns {Record<string, string>} */
  headers({ allowed, remaining, retryAfter, reset }) {
    const name = JSON.stringify(this.#name.replace(/[^ -~]/g, "?"));
    const wait = allowed ? seconds(reset) : Math.max(seconds(retryAfter), 1);
    return {
      "RateLimit-Policy": `${name};q=${this.#policy.quota};w=${seconds(this.#policy.window)}`,
      RateLimit: `${name};r=${remaining};t=${wait}`,
      ...(allowed ? {} : { "Retry-After": String(wait) }),
    };
  }
}
