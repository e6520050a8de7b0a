// Requests and their answers, on one session at a node after another.

import { Ledger } from "./ledger.js";
import { Link } from "./link.js";
import { BrinkError, because, weigh } from "./values.js";
import { watching } from "./waiting.js";

/** @import { Route } from "./link.js" */
/** @import { Tokens } from "./tokens.js" */
/** @import { Frame, Value, Word } from "./values.js" */

/**
 * A call gets the value of its one answer. A feed gets each frame, with about its size, until it fails.
 * @typedef {object} Request
 * @property {Frame} frame
 * @property {(answer: any, bytes: number) => void} resolve
 * @property {(error: any) => void} reject
 * @property {boolean} isFeed
 * @property {boolean} sent
 */

/** @typedef {{route: Route, tokens: Tokens, space?: number}} SessionOptions */

/** How long requests wait for a lost socket to be replaced. */
const PATIENCE_MS = 3000;
/** A message leaves once it has this much, so that the node works on it while the next is made. */
const BATCH_REQUESTS = 128;
const BATCH_BYTES = 256 << 10;

/** The IDs that no request has. */
const PUSH_ID = 0;
const SELECT_ID = 1;
const PING_ID = 2;

export const closedError = () => new BrinkError("CLOSED the client is closed");

/** Ends a feed that should start again at once, and unannounced. */
export class Restart extends Error {}

/**
 * A Session lasts across sockets for as long as it can resume, so that no request is lost or runs twice.
 * When it cannot, what was sent fails, and the rest goes to the next one.
 */
export class Session {
  /** Hears of pub/sub messages and invalidations. @type {(push: Value[], bytes: number) => void} */
  onPush = () => {};
  /** Hears that the node no longer has the session's state. @type {() => void} */
  onReset = () => {};
  /** Hears why the session cannot be used, or with no cause that it can. @type {(cause?: Error) => void} */
  onChange = () => {};

  #options;
  #link;
  /** @type {Ledger | undefined} */
  #ledger;
  /** A session that was given up. The node must end it, or it could yet run what has failed here. */
  #abandoned = "";
  #linked = false;
  #selected = false;
  /** Nothing more is sent, because a session with a new token is about to take over. */
  #draining = false;
  #refusedTokens = 0;
  /** What new requests get, in place of a wait. @type {BrinkError | undefined} */
  #refusal;
  #cause = new Error("not connected yet");
  /** @type {any} */
  #patience;
  /** @type {any} */
  #renewal;
  /** @type {Promise<void> | undefined} */
  #closed;

  #lastID = PING_ID;
  /** @type {Map<number, Request>} */
  #requests = new Map();
  /** The unsent requests, as they will be split into messages. @type {Request[][]} */
  #batches = [];
  #lastBatchBytes = 0;

  /** @param {SessionOptions} options */
  constructor(options) {
    this.#options = options;
    this.#link = new Link(options.route, {
      token: async () => this.#ledger?.token ?? options.tokens.get(),
      hello: () => ({ resumable: true, session: this.#ledger?.name ?? this.#abandoned, received: this.#ledger?.received ?? -1 }),
      welcome: (answer, token) => this.#welcome(answer, token),
      refused: (refusal, token) => this.#refused(refusal, token),
      receive: (frames, bytes) => this.#receive(frames, bytes),
      quiet: () => this.#ping(),
      lost: (cause) => this.#lost(cause),
    });
    this.#bePatient();
  }

  /**
   * Sends a request that has one answer, with the others of this turn of the event loop.
   * @param {Frame} frame Its ID is filled in. @param {number} [bytes] @returns {Promise<any>}
   */
  ask(frame, bytes = 0) {
    return new Promise((resolve, reject) => {
      this.#batchWithRoom(bytes).push(this.#register(frame, resolve, reject, false));
    });
  }

  /**
   * Sends commands in one message, and returns a reply or an error for each.
   * @param {Word[][]} commands
   * @param {AbortSignal} [signal]
   * @param {boolean} [waits] Whether one may be waiting for a key. An element that it has just taken is then not lost.
   * @returns {Promise<Value[]>}
   */
  async run(commands, signal, waits = false) {
    signal?.throwIfAborted();
    const batch = this.#batchWithRoom(commands.reduce((bytes, words) => bytes + weigh(words), 0));
    const first = batch.length;
    const replies = commands.map((words) => new Promise((resolve) => batch.push(this.#register(["call", 0, words], resolve, resolve, false))));
    const requests = batch.slice(first);
    return watching(Promise.all(replies), signal, () => this.#giveUp(requests, signal?.reason, waits));
  }

  /**
   * Starts a request that is answered again and again, and returns a function that ends it.
   * @param {Frame} frame Its ID is filled in.
   * @param {(frame: Frame, bytes: number) => void} onFrame @param {(error: Error) => void} onEnd
   * @returns {(cause: Error) => void}
   */
  feed(frame, onFrame, onEnd) {
    const batch = this.#batchWithRoom(0);
    const request = this.#register(frame, onFrame, onEnd, true);
    batch.push(request);
    return (cause) => this.#giveUp([request], cause, false);
  }

  /** Ends the feeds and the waits for keys, lets the other calls finish, and leaves. */
  close() {
    return (this.#closed ??= (async () => {
      this.#draining = false;
      this.#flush();
      this.#refusal = closedError();
      const requests = [...this.#requests.values()];
      this.#giveUp(requests.filter((request) => request.isFeed), this.#refusal, false);
      await this.#giveUp(requests, this.#refusal, true);
      this.#link.close(closedError());
      this.#abandon(closedError());
      clearTimeout(this.#patience);
    })());
  }

  /** @param {Frame} frame @param {Request["resolve"]} resolve @param {Request["reject"]} reject @param {boolean} isFeed */
  #register(frame, resolve, reject, isFeed) {
    const request = { frame, resolve, reject, isFeed, sent: false };
    frame[1] = ++this.#lastID;
    if (this.#refusal) reject(this.#refusal);
    else this.#requests.set(this.#lastID, request);
    return request;
  }

  /** @param {number} bytes */
  #batchWithRoom(bytes) {
    if (this.#refusal) return [];
    const last = this.#batches.at(-1);
    this.#lastBatchBytes += bytes;
    if (last && last.length < BATCH_REQUESTS && this.#lastBatchBytes < BATCH_BYTES) return last;
    this.#flush();
    Promise.resolve().then(() => this.#flush());
    this.#lastBatchBytes = bytes;
    return this.#batches[this.#batches.push([]) - 1];
  }

  #flush() {
    if (!this.#linked || !this.#selected || this.#draining) return;
    for (const batch of this.#batches.splice(0)) {
      const wanted = batch.filter((request) => this.#requests.has(request.frame[1]));
      for (const request of wanted) request.sent = true;
      this.#transmit(wanted.map((request) => request.frame));
    }
  }

  /** @param {Frame[]} frames */
  #transmit(frames) {
    if (!this.#ledger || frames.length === 0) return;
    const message = this.#options.route.codec.encode(frames);
    this.#ledger.noteSent(message);
    this.#link.send(message);
  }

  #ping() {
    if (this.#ledger?.startPing()) this.#transmit([["ack", this.#ledger.received], ["ping", PING_ID]]);
  }

  /**
   * Fails the requests that have no answer. With linger, it first makes a round trip behind them.
   * @param {Request[]} requests @param {unknown} cause @param {boolean} linger
   */
  async #giveUp(requests, cause, linger) {
    const open = requests.filter((request) => this.#requests.has(request.frame[1]));
    const sent = open.filter((request) => request.sent);
    for (const request of open) if (!request.sent) this.#fail(request, cause);
    this.#transmit(sent.map((request) => ["cancel", request.frame[1]]));
    if (linger && sent.length > 0) {
      await new Promise((resolve) => {
        const frame = /** @type {Frame} */ (["call", ++this.#lastID, ["PING"]]);
        this.#requests.set(frame[1], { frame, resolve, reject: resolve, isFeed: false, sent: true });
        this.#transmit([frame]);
      });
    }
    for (const request of sent) this.#fail(request, cause);
  }

  /** @param {Request} request @param {unknown} error */
  #fail(request, error) {
    if (this.#requests.delete(request.frame[1])) request.reject(error);
  }

  /** @param {Frame[]} frames @param {number} bytes */
  #receive(frames, bytes) {
    this.#ledger?.noteReceived(bytes);
    const share = bytes / frames.length;
    for (const frame of frames) {
      const request = this.#requests.get(frame[1]);
      if (frame[0] === "sync") this.#transmit([["synced", frame[1]]]);
      else if (!request) this.#receiveOwn(frame, share);
      else if (frame[0] === "err") this.#receiveError(request, new BrinkError(frame[2]));
      else if (request.isFeed) request.resolve(frame, share);
      else if (this.#requests.delete(frame[1])) request.resolve(frame[2], share);
    }
    if (this.#ledger?.due) this.#ping();
    if (this.#draining) this.#handOver();
  }

  /** An expired token is about to end the session, and a feed then starts again on the next. @param {Request} request @param {BrinkError} error */
  #receiveError(request, error) {
    if (!request.isFeed || error.code !== "WRONGPASS") this.#fail(request, error);
  }

  /** @param {Frame} frame @param {number} bytes */
  #receiveOwn([name, id, value], bytes) {
    if (id === PING_ID) {
      this.#ledger?.endPing();
    } else if (id <= SELECT_ID && name === "err") {
      const error = new BrinkError(value);
      this.#abandon(error);
      if (id === SELECT_ID) this.#refuseAll(error);
      this.#link.hangUp(error);
    } else if (id === SELECT_ID) {
      this.#selected = true;
      this.#open();
    } else if (id === PUSH_ID && name === "push") {
      this.onPush(value, bytes);
    }
  }

  /** @param {Map<string, any>} answer @param {string} token */
  #welcome(answer, token) {
    const name = answer.get("session");
    if (name === this.#abandoned) throw new Error("the session was given up as it resumed");
    if (this.#ledger && name === this.#ledger.name) {
      for (const message of this.#ledger.after(answer.get("received"))) this.#link.send(message);
    } else {
      const { space } = this.#options;
      this.#abandon(new Error("the connection broke, and its session could not resume"));
      this.#ledger = new Ledger(name, token);
      this.#selected = space === undefined;
      if (!this.#selected) this.#transmit([["call", SELECT_ID, ["SELECT", String(space)]]]);
      this.#planRenewal(this.#ledger);
    }
    this.#linked = true;
    this.#refusedTokens = 0;
    if (this.#selected) this.#open();
  }

  #open() {
    clearTimeout(this.#patience);
    this.#patience = undefined;
    if (!this.#closed) this.#refusal = undefined;
    this.#flush();
    this.onChange();
  }

  /** @param {BrinkError} refusal @param {string} token */
  #refused(refusal, token) {
    if (refusal.code !== "WRONGPASS") return;
    const { tokens } = this.#options;
    tokens.discard(token);
    this.#abandon(refusal);
    if (++this.#refusedTokens > Number(tokens.renewable)) this.#refuseAll(refusal);
  }

  /** @param {Error} cause */
  #lost(cause) {
    this.#linked = false;
    this.#cause = cause;
    this.#bePatient();
    if (!(cause instanceof Restart)) this.onChange(cause);
  }

  #bePatient() {
    this.#patience ??= setTimeout(() => {
      this.#abandon(this.#cause);
      if (this.#linked) this.#link.hangUp(this.#cause);
      this.#refuseAll(this.#refusal ?? because("TRYAGAIN the command was not run, because there is no connection to the node", this.#cause));
    }, PATIENCE_MS);
  }

  /** @param {BrinkError} refusal */
  #refuseAll(refusal) {
    if (!this.#closed) this.#refusal = refusal;
    for (const request of this.#batches.splice(0).flat()) this.#fail(request, refusal);
  }

  /** Makes sure that the session will not resume, and fails what was sent on it. @param {Error} cause */
  #abandon(cause) {
    if (!this.#ledger) return;
    this.#abandoned = this.#ledger.name;
    this.#ledger = undefined;
    this.#selected = this.#draining = false;
    clearTimeout(this.#renewal);
    this.onReset();
    const lost = cause instanceof Restart ? cause : because("STALE the session with the node was lost", cause);
    const unknown = because("UNKNOWN the command may or may not have been applied", cause);
    for (const request of this.#requests.values()) if (request.sent) this.#fail(request, request.isFeed ? lost : unknown);
  }

  /** A session ends with its token, so the next one takes over beforehand. @param {Ledger} ledger */
  #planRenewal(ledger) {
    const { tokens } = this.#options;
    const delay = tokens.renewalDelay(ledger.token);
    if (delay === undefined) return;
    this.#renewal = setTimeout(async () => {
      tokens.discard(ledger.token);
      const next = await tokens.get().catch(() => ledger.token);
      if (this.#ledger !== ledger || this.#closed) return;
      if (next === ledger.token) return this.#planRenewal(ledger);
      this.#draining = true;
      this.#handOver();
    }, delay);
  }

  #handOver() {
    for (const request of this.#requests.values()) if (request.sent && !request.isFeed) return;
    const cause = new Restart("the token was renewed");
    this.#abandon(cause);
    this.#link.hangUp(cause);
  }
}
