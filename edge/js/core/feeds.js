// Streams, watches and subscriptions, as async iterators that resume by themselves.

import { Restart } from "./session.js";
import { BrinkError, spell } from "./values.js";
import { pause } from "./waiting.js";

/** @import { Session } from "./session.js" */
/** @import { Argument, Frame, Word } from "./values.js" */

/**
 * An entry of a stream.
 * @typedef {object} Entry
 * @property {string} id
 * @property {Word[]} fields Each name, followed by its value.
 * @property {string} position With the ID, it lets a later follow tell whether the stream is still the same one.
 * @property {boolean} gap Entries before this one were trimmed away unseen.
 * @property {boolean} reset The stream was created again or rolled back, so its IDs may have gone down.
 */

/** @template T @typedef {{value: T, error?: undefined} | {value?: undefined, error: BrinkError}} Result */

/**
 * A published message or, with missed, the news that some may have been lost.
 * @typedef {{missed: false, channel: Word, payload: Word, pattern?: Word} | {missed: true}} Message
 */

/** @typedef {AsyncIterable<Message> & {close: () => Promise<void>}} Subscription */

/** This much may wait for the reader of a feed. Each frame counts for more than it took on the wire. */
const MAX_UNREAD_BYTES = 8 << 20;
const FRAME_BYTES = 128;
/** Separates attempts to start a feed again at a node that cannot serve it. */
const RETRY_MS = 250;

/** Reports whether an error ends a feed only for now. @param {Error} error */
const passes = (error) => error instanceof BrinkError && ["STALE", "TRYAGAIN", "UNKNOWN"].includes(error.code);

/** An Inbox holds one request's frames for their reader. */
class Inbox {
  /** @type {Frame[]} */
  #frames = [];
  #bytes = 0;
  #wake = () => {};
  /** What follows the frames. @type {Error | undefined} */
  error;

  /** @param {Session} session @param {Frame} request */
  constructor(session, request) {
    this.keepsLatest = request[0] === "watch";
    this.end = session.feed(request, this.add.bind(this), (error) => {
      this.error = error;
      this.#wake();
    });
  }

  /** @param {Frame} frame @param {number} bytes */
  add(frame, bytes) {
    if (this.error) return;
    if (this.keepsLatest) this.#take();
    if (this.#bytes > MAX_UNREAD_BYTES) return this.end(new Restart("the reader has fallen too far behind"));
    this.#frames.push(frame);
    this.#bytes += bytes + FRAME_BYTES;
    this.#wake();
  }

  /** Waits for frames. There are none only after the last. */
  async next() {
    if (this.#frames.length === 0 && !this.error) await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
    return this.#take();
  }

  #take() {
    this.#bytes = 0;
    return this.#frames.splice(0);
  }
}

/**
 * Yields the frames of one inbox after another, and between them the errors that pass.
 * It ends quietly when the signal aborts or the client closes.
 * @param {() => Inbox} open @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Frame | BrinkError, void>}
 */
async function* resuming(open, signal) {
  while (!signal?.aborted) {
    const inbox = open();
    const end = () => inbox.end(new Restart("the reader has left"));
    signal?.addEventListener("abort", end);
    try {
      for (let frames; (frames = await inbox.next()).length > 0; ) {
        for (const frame of frames) if (!signal?.aborted) yield frame;
      }
    } finally {
      signal?.removeEventListener("abort", end);
      end();
    }
    const error = /** @type {BrinkError} */ (inbox.error);
    if (error.code === "CLOSED" || signal?.aborted) return;
    if (error instanceof Restart) continue;
    if (!passes(error)) throw error;
    yield error;
    await pause(RETRY_MS, signal);
  }
}

/**
 * @param {Session} session @param {Argument} key @param {string | {id: string, position: string}} after @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Entry, void>}
 */
export async function* follow(session, key, after, signal) {
  const [name, ...start] = spell(typeof after === "object" ? [key, after.id, after.position] : [key, after]);
  let cursor = start;
  let gap = false;
  let reset = false;
  for await (const frame of resuming(() => new Inbox(session, ["follow", 0, name, ...cursor]), signal)) {
    if (frame instanceof Error) continue;
    if (frame[0] === "ok" && frame.length > 4) {
      cursor = [frame[3], frame[4]]; // It says where $ is.
    } else if (frame[0] === "gap") {
      gap = true;
      reset ||= frame[3] === true;
    } else if (frame[0] === "entry") {
      const [, , id, fields, position] = frame;
      yield { id, fields, position, gap, reset };
      cursor = [id, position];
      gap = reset = false;
    }
  }
}

/**
 * @param {Session} session @param {readonly Argument[]} command @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Result<any>, void>}
 */
export async function* watch(session, command, signal) {
  const words = spell(command);
  let failing = false;
  for await (const frame of resuming(() => new Inbox(session, ["watch", 0, words]), signal)) {
    if (frame instanceof Error) {
      if (!failing) yield { error: frame };
      failing = true;
    } else if (frame[0] === "value") {
      failing = false;
      yield frame[2] instanceof BrinkError ? { error: frame[2] } : { value: frame[2] };
    }
  }
}

/**
 * Resolves once the node has the subscription.
 * @param {Session} session Its own. @param {Word[]} words @param {() => Promise<void>} close Ends the session. @param {AbortSignal} [signal]
 * @returns {Promise<Subscription>}
 */
export async function subscribe(session, words, close, signal) {
  const frames = resuming(() => {
    const inbox = new Inbox(session, ["call", 0, words]);
    session.onPush = (push, bytes) => inbox.add(["push", 0, push], bytes);
    return inbox;
  }, signal);
  const leave = () => {
    signal?.removeEventListener("abort", leave);
    return close();
  };
  signal?.addEventListener("abort", leave);

  /** @type {Frame[]} */
  const early = [];
  try {
    for (let next; !(next = await frames.next()).done; early.push(next.value)) {
      if (next.value instanceof Error) throw next.value;
      if (next.value[0] === "ok") break;
    }
    signal?.throwIfAborted();
  } catch (error) {
    await leave();
    throw error;
  }

  async function* messages() {
    try {
      for (const source of [early, frames]) {
        for await (const frame of source) {
          const message = frame instanceof Error ? undefined : messageOf(frame);
          if (message) yield message;
        }
      }
    } finally {
      await leave();
    }
  }
  const iterator = messages();
  return { [Symbol.asyncIterator]: () => iterator, close: leave };
}

/** @param {Frame} frame @returns {Message | undefined} */
function messageOf([name, , push]) {
  if (name === "ok") return { missed: true }; // It has had to subscribe again.
  if (push[0] === "message") return { missed: false, channel: push[1], payload: push[2] };
  if (push[0] === "pmessage") return { missed: false, pattern: push[1], channel: push[2], payload: push[3] };
  return undefined;
}
