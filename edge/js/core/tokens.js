// A client's token, which may be short-lived.

/** @typedef {string | (() => string | Promise<string>)} TokenSource */

/** A minted token is replaced when this share of its remaining life has passed. */
const RENEW_AT = 0.75;
/** With less left than this, a token is simply used until the node refuses it. */
const MIN_LIFE_MS = 250;
/** No minted token lasts longer. */
const MAX_LIFE_MS = 24 * 3600_000;

/** Tokens asks its source once for all of a client's sessions. */
export class Tokens {
  #source;
  /** @type {Promise<string> | undefined} */
  #fetching;
  /** @type {string | undefined} */
  #held;

  /** @param {TokenSource} source */
  constructor(source) {
    if (typeof source !== "string" && typeof source !== "function") throw new TypeError("the option token must be a string, or a function that returns one");
    this.#source = source;
    this.renewable = typeof source === "function";
  }

  async get() {
    return this.#held ?? (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined)));
  }

  async #fetch() {
    const token = await (typeof this.#source === "function" ? this.#source() : this.#source);
    if (typeof token !== "string") throw new TypeError(`the token function returned ${typeof token}, not a string`);
    return (this.#held = token);
  }

  /** Makes get ask the source again, unless this token has already been replaced. @param {string} token */
  discard(token) {
    if (this.#held === token) this.#held = undefined;
  }

  /** Returns in how many milliseconds to replace a token, if at all. @param {string} token */
  renewalDelay(token) {
    const life = this.renewable ? expiryOf(token) - Date.now() : NaN;
    return life >= MIN_LIFE_MS ? RENEW_AT * Math.min(life, MAX_LIFE_MS) : undefined;
  }
}

/** Returns NaN for anything but a JWT. @param {string} token */
function expiryOf(token) {
  try {
    return JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))).exp * 1000;
  } catch {
    return NaN;
  }
}
