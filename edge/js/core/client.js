import { mayWait, spellShareable } from "./commands.js";
import { follow, subscribe, watch } from "./feeds.js";
import { json } from "./json.js";
import { Limiter } from "./limiter.js";
import { endpoints } from "./link.js";
import { NearCache } from "./near.js";
import { Loads } from "./remember.js";
import { Script } from "./script.js";
import { Session, closedError } from "./session.js";
import { Tokens } from "./tokens.js";
import { BrinkError, because, spell, weigh } from "./values.js";
import { unlessAborted } from "./waiting.js";

/** @import { Entry, Result, Subscription } from "./feeds.js" */
/** @import { Policy } from "./limiter.js" */
/** @import { SocketClass } from "./link.js" */
/** @import { RememberOptions } from "./remember.js" */
/** @import { TokenSource } from "./tokens.js" */
/** @import { Argument, Codec, Value, Word } from "./values.js" */

/**
 * @typedef {object} Options
 * @property {TokenSource} token The node's own, a minted one, or "user:password". A function is asked again before a minted one expires.
 * @property {number} [space] The number that SELECT would take.
 * @property {(status: {connected: boolean, cause?: Error}) => void} [onStatus] Hears of each connection made, lost or refused.
 * @property {number} [nearCacheBytes] About how much memory the method cached may use.
 * @property {AbortSignal} [signal] Bounds only the first connection.
 * @property {SocketClass} [WebSocket]
 * @property {Codec} [codec]
 */

/** @typedef {{signal?: AbortSignal}} Abortable */

/** This many sockets are kept for the next blocking commands. */
const MAX_SPARES = 16;
/** A near cache of this size is no burden to a page or a worker. */
const NEAR_CACHE_BYTES = 16 << 20;

/** A Client talks to one node. Its calls share a socket, and those made together travel in one message. */
export class Client {
  #options;
  #shared;
  #near;
  /** Undefined once closed. @type {Set<Session> | undefined} */
  #sessions = new Set();
  /** @type {Session[]} */
  #spares = [];
  #loads = new Loads(this, () => this.#open());

  /** Use connect. @private @param {string | URL | (string | URL)[]} urls @param {Options} options */
  constructor(urls, { token, space, nearCacheBytes = NEAR_CACHE_BYTES, codec = json, WebSocket = globalThis.WebSocket }) {
    if (!WebSocket) throw new TypeError("this runtime has no WebSocket: pass one as the option WebSocket");
    if (!(nearCacheBytes >= 0)) throw new RangeError(`nearCacheBytes is ${nearCacheBytes}, and must be a number from 0 up`);
    this.#options = { route: { urls: endpoints(urls), codec, WebSocket }, tokens: new Tokens(token), space };
    this.#shared = this.#open();
    this.#near = new NearCache(this.#shared, nearCacheBytes);
  }

  /**
   * Connects to a node, such as ws://localhost:7379, or to the first of several that answers.
   * @param {string | URL | (string | URL)[]} urls @param {Options} options
   */
  static async connect(urls, options) {
    const client = new Client(urls, { ...options });
    let untried = client.#options.route.urls.length;
    const connected = new Promise((resolve, reject) => {
      client.#shared.onChange = (cause) => {
        if (!cause) resolve(undefined);
        else if (--untried === 0) reject(cause);
        queueMicrotask(() => options.onStatus?.({ connected: !cause, cause }));
      };
    });
    try {
      await unlessAborted(connected, options.signal);
    } catch (error) {
      await client.close();
      throw error;
    }
    return client;
  }

  /**
   * Runs a command.
   * @template [T=Value]
   * @param {Argument[]} command @returns {Promise<T>}
   */
  call(...command) {
    return this.send(command);
  }

  /**
   * Is call with a signal. A command that blocks gets a socket to itself. Any other may still run after an abort.
   * @template [T=Value]
   * @param {readonly Argument[]} command @param {Abortable} [options] @returns {Promise<T>}
   */
  send(command, options) {
    try {
      const words = spellShareable(command);
      if (!options?.signal && !mayWait(words)) return this.#shared.ask(["call", 0, words], weigh(words));
      return this.#run([words], options?.signal).then(([reply]) => orThrow(reply, options?.signal));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * Runs commands in order, in one round trip, and returns a reply or an error for each.
   * @param {readonly (readonly Argument[])[]} commands @param {Abortable} [options] @returns {Promise<Value[]>}
   */
  async pipeline(commands, { signal } = {}) {
    return this.#run(commands.map(spellShareable), signal);
  }

  /**
   * Runs commands as one transaction, and returns a reply or an error for each. It throws if they did not run.
   * @param {readonly (readonly Argument[])[]} commands @param {Abortable} [options] @returns {Promise<Value[]>}
   */
  async multi(commands, { signal } = {}) {
    const replies = await this.#shared.run([["MULTI"], ...commands.map(spellShareable), ["EXEC"]], signal);
    const last = replies.pop();
    const first = replies.find((reply) => reply instanceof BrinkError);
    if (first && last instanceof BrinkError && last.code === "EXECABORT") throw because("EXECABORT Transaction discarded because of", first);
    return orThrow(last, signal);
  }

  /**
   * Is call for a read of one key, answered from this program's memory until the key changes.
   * It is never staler than the node's max-staleness, and sees every write that this client has awaited.
   * @template [T=Value]
   * @param {Argument[]} command @returns {Promise<T>}
   */
  cached(...command) {
    return /** @type {Promise<T>} */ (this.#near.read(command));
  }

  /** Returns a Lua script, to run many times. @param {string} source */
  script(source) {
    return new Script(this, source);
  }

  /** Returns a limiter that keeps an identity's state in the key name:identity. @param {string} name @param {Policy} policy */
  limiter(name, policy) {
    return new Limiter(this, name, policy);
  }

  /**
   * Returns a key's value. If there is none, one caller among all nodes runs load and stores the result for ttl
   * milliseconds, while the others wait for it. A write or DEL of the key during the load keeps it from being stored.
   * @template T
   * @param {Argument} key @param {number} ttl @param {() => T | Promise<T>} load @param {RememberOptions} [options] @returns {Promise<T>}
   */
  remember(key, ttl, load, options = {}) {
    return this.#loads.remember(key, ttl, load, options);
  }

  /**
   * Yields a stream's entries, in order and once each, also across lost connections.
   * @param {Argument} key
   * @param {string | {id: string, position: string}} [after] An ID or an earlier entry. "0" is the start, and "$" the present end.
   * @param {Abortable} [options] @returns {AsyncGenerator<Entry, void>}
   */
  follow(key, after = "$", { signal } = {}) {
    return follow(this.#shared, key, after, signal);
  }

  /**
   * Yields a read command's reply, now and whenever it changes. A slow reader gets only the latest. While the
   * node cannot be reached, or cannot vouch for the reply, it yields one error and then carries on.
   * @template [T=Value]
   * @param {readonly Argument[]} command @param {Abortable} [options] @returns {AsyncGenerator<Result<T>, void>}
   */
  watch(command, { signal } = {}) {
    return watch(this.#shared, command, signal);
  }

  /**
   * Resolves once the node has the subscription, so no later message is missed unannounced.
   * @param {Argument | readonly Argument[]} channels @param {Abortable} [options] @returns {Promise<Subscription>}
   */
  subscribe(channels, options) {
    return this.#subscribe(["SUBSCRIBE", channels], options?.signal);
  }

  /** Is subscribe for patterns. @param {Argument | readonly Argument[]} patterns @param {Abortable} [options] @returns {Promise<Subscription>} */
  psubscribe(patterns, options) {
    return this.#subscribe(["PSUBSCRIBE", patterns], options?.signal);
  }

  /** Ends the iterators and the blocking commands, lets other calls finish, and closes the sockets. */
  async close() {
    const sessions = [...(this.#sessions ?? [this.#shared])];
    this.#sessions = undefined;
    this.#spares = [];
    await Promise.all(sessions.map((session) => session.close()));
  }

  /** @param {unknown[]} command @param {AbortSignal} [signal] */
  async #subscribe(command, signal) {
    const words = spell(command.flat());
    const session = this.#open();
    return subscribe(session, words, () => this.#drop(session), signal);
  }

  /** @param {Word[][]} commands @param {AbortSignal} [signal] */
  async #run(commands, signal) {
    if (!commands.some(mayWait)) return this.#shared.run(commands, signal);
    const spare = this.#spares.pop() ?? this.#open();
    try {
      return await spare.run(commands, signal, true);
    } finally {
      this.#near.forget(commands.flat()); // Their invalidations come on another socket.
      if (this.#sessions && this.#spares.length < MAX_SPARES) this.#spares.push(spare);
      else this.#drop(spare);
    }
  }

  #open() {
    if (!this.#sessions) throw closedError();
    const session = new Session(this.#options);
    this.#sessions.add(session);
    return session;
  }

  /** @param {Session} session */
  #drop(session) {
    this.#sessions?.delete(session);
    return session.close();
  }
}

/** An abort's reason need not be an Error. @param {any} reply @param {AbortSignal} [signal] */
function orThrow(reply, signal) {
  if (reply instanceof Error || (signal?.aborted && reply === signal.reason)) throw reply;
  return reply;
}
