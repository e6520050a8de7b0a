// Replies kept in this program's memory, under the same lease as an edge's copies.

import { BrinkError, because, identify, lower, spell } from "./values.js";

/** @import { Session } from "./session.js" */
/** @import { Argument, Value, Word } from "./values.js" */

/** @typedef {{wall: number, steady: number}} Moment */
/** @typedef {{from: Moment, ms: number}} Span */
/** @typedef {{replies: Map<string, {value: Value, life?: Span}>, bytes: number}} Held What is kept of one key. */

/** Each reads only the key that is its first argument, and gives the same reply until that changes. */
const cacheable = new Set(
  `get getrange strlen getbit bitcount bitpos type hget hmget hgetall hkeys hvals hlen hexists hstrlen lrange lindex llen lpos
  smembers sismember smismember scard zrange zrangebyscore zrangebylex zrevrange zrevrangebyscore zrevrangebylex zscore zmscore
  zrank zrevrank zcard zcount zlexcount xrange xrevrange xlen geopos geodist geohash geosearch`.split(/\s+/),
);

/** Clocks run within 1% of the true rate, so a holder gives up this share of each span. */
const DRIFT = 0.03;
/** A lease is renewed after this share of it, or after a pause if the node gave none. */
const RENEW_AT = 0.25;
const RETRY_MS = 250;
/** A full cache evicts in batches, because finding a Map's first key takes a step for each that was deleted before it. */
const TRIM_TO = 0.95;
/** About what a value occupies besides its text. */
const VALUE_BYTES = 48;

/** @returns {Moment} */
const now = () => ({ wall: Date.now(), steady: performance.now() });

/** The steady clock stands still in a suspended machine, and the wall clock can be set back. @param {Span | undefined} span @param {Moment} at */
const lasts = (span, at) => span !== undefined && Math.max(at.wall - span.from.wall, at.steady - span.from.steady) < span.ms * (1 - DRIFT);

/** @param {Value} value @returns {number} */
function sizeOf(value) {
  if (typeof value === "string" || value instanceof Uint8Array) return VALUE_BYTES + value.length;
  const parts = value instanceof Map ? [...value] : Array.isArray(value) ? value : [];
  return parts.reduce((/** @type {number} */ bytes, part) => bytes + sizeOf(part), VALUE_BYTES);
}

/** A caller may change what it is given. @param {Value} value */
const copy = (value) => (typeof value === "object" && value !== null ? structuredClone(value) : value);

export class NearCache {
  #session;
  #maxBytes;
  #bytes = 0;
  /** The least recently used come first. @type {Map<string, Held>} */
  #keys = new Map();
  /** @type {Span | undefined} */
  #lease;
  #renewing = false;
  /** @type {any} */
  #timer;
  #tracking = false;

  /** @param {Session} session @param {number} maxBytes */
  constructor(session, maxBytes) {
    this.#session = session;
    this.#maxBytes = maxBytes;
    session.onPush = ([kind, keys]) => {
      if (kind !== "invalidate") return;
      if (keys === null) this.#clear();
      else this.forget(/** @type {Word[]} */ (keys));
    };
    session.onReset = () => {
      this.#clear();
      this.#lease = undefined;
      this.#tracking = false;
      if (this.#timer) this.#renew(); // With nothing kept, that ends the renewals.
    };
  }

  /** @param {readonly Argument[]} command */
  async read(command) {
    const words = spell(command);
    if (!cacheable.has(lower(words[0])) || words.length < 2) throw new TypeError(`${words[0]} cannot be cached: only a read of one key can, such as GET or HGETALL`);
    const name = identify(words[1]);
    const question = words.length === 2 ? lower(words[0]) : JSON.stringify(words.map(identify));
    const held = this.#keys.get(name) ?? { replies: new Map(), bytes: 0 };
    if (!this.#keys.delete(name)) this.#charge(held, sizeOf(name));
    this.#keys.set(name, held);

    const at = now();
    const kept = held.replies.get(question);
    if (kept && lasts(this.#lease, at) && (!kept.life || lasts(kept.life, at))) return copy(kept.value);

    const { value, ttl } = await this.#fetch(words);
    // If the key was invalidated meanwhile, held is no longer the one in the map.
    if (ttl !== undefined && this.#keys.get(name) === held) {
      const replaced = held.replies.get(question);
      held.replies.set(question, { value: copy(value), life: ttl < 0 ? undefined : { from: at, ms: ttl } });
      this.#charge(held, sizeOf(value) + (replaced ? -sizeOf(replaced.value) : sizeOf(question)));
      if (held.bytes > this.#maxBytes) this.#drop(name);
    }
    this.#trim();
    if (value instanceof Error) throw value;
    return value;
  }

  /** Drops all that is kept of some keys. @param {Word[]} keys */
  forget(keys) {
    for (const key of keys) this.#drop(identify(key));
  }

  /** Returns a reply and, if it may be kept, its key's PTTL. @param {Word[]} words @returns {Promise<{value: Value, ttl?: number}>} */
  async #fetch(words) {
    const start = this.#tracking ? [] : [["CLIENT", "TRACKING", "ON", "OPTIN"]];
    const asked = this.#session.run([...start, ["CLIENT", "CACHING", "YES"], ["MULTI"], words, ["PTTL", words[1]], ["EXEC"]]);
    this.#tracking = true;
    if (!this.#renewing) this.#renew();
    const replies = await asked;
    const result = replies.at(-1);
    const failure = replies.find((reply) => reply instanceof BrinkError);
    if (failure) {
      this.#tracking = false;
      if (failure === replies[0] && failure.code === "NOPERM") return { value: because("NOPERM a near cache needs CLIENT TRACKING and CLIENT CACHING", failure) };
      if (!Array.isArray(result)) return { value: failure };
    }
    const [value, ttl] = /** @type {Value[]} */ (result);
    return { value, ttl: failure || value instanceof Error || ttl instanceof Error ? undefined : Number(ttl) };
  }

  async #renew() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#renewing = this.#keys.size > 0;
    if (!this.#renewing) {
      this.#lease = undefined;
      return;
    }
    const from = now();
    const ms = await this.#session.ask(["lease", 0]).catch(() => undefined);
    if (ms === undefined || (this.#lease && !lasts(this.#lease, now()))) this.#clear();
    this.#lease = ms > 0 ? { from, ms } : undefined;
    if (this.#keys.size === 0) this.#renew();
    else this.#timer = setTimeout(() => this.#renew(), ms * RENEW_AT || RETRY_MS);
  }

  /** @param {Held} held @param {number} bytes */
  #charge(held, bytes) {
    held.bytes += bytes;
    this.#bytes += bytes;
  }

  #trim() {
    if (this.#bytes <= this.#maxBytes) return;
    for (const name of this.#keys.keys()) {
      if (this.#bytes <= this.#maxBytes * TRIM_TO) return;
      this.#drop(name);
    }
  }

  /** @param {string} name */
  #drop(name) {
    this.#bytes -= this.#keys.get(name)?.bytes ?? 0;
    this.#keys.delete(name);
  }

  #clear() {
    this.#keys.clear();
    this.#bytes = 0;
  }
}
