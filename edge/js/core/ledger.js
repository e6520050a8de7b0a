// The counts that let one session at a node carry on across sockets.

/** @typedef {string | Uint8Array} Message */

/** After this many bytes in either direction, the two ends tell each other what they can forget. */
const SETTLE_BYTES = 64 << 10;

/** A Ledger numbers a session's messages, and keeps those that the node may lack. */
export class Ledger {
  received = 0;
  /** @type {Message[]} */
  #kept = [];
  #forgotten = 0;
  #unsettledBytes = 0;
  /** How many messages had been sent at the ping that has yet to be answered, or 0. */
  #pinged = 0;

  /** @param {string} name The node's for the session. @param {string} token No other resumes it. */
  constructor(name, token) {
    this.name = name;
    this.token = token;
  }

  /** @param {Message} message */
  noteSent(message) {
    this.#kept.push(message);
    this.#unsettledBytes += message.length;
  }

  /** @param {number} bytes */
  noteReceived(bytes) {
    this.received++;
    this.#unsettledBytes += bytes;
  }

  get due() {
    return this.#unsettledBytes >= SETTLE_BYTES;
  }

  /** Reports whether the next message may be a ping. There is one at a time. */
  startPing() {
    if (this.#pinged > 0) return false;
    this.#pinged = this.#forgotten + this.#kept.length + 1;
    this.#unsettledBytes = 0;
    return true;
  }

  /** The node has answered the ping, so it has all that came before. */
  endPing() {
    this.#forget(this.#pinged);
    this.#pinged = 0;
  }

  /** Returns the messages after those that the node has received. @param {number} count */
  after(count) {
    this.#forget(count);
    return this.#kept;
  }

  /** @param {number} count */
  #forget(count) {
    this.#forgotten += this.#kept.splice(0, count - this.#forgotten).length;
  }
}
