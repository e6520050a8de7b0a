// Keeps a socket open to a node, and notices when one has died without closing.

import { BrinkError } from "./values.js";
import { pause } from "./waiting.js";

/** @import { Codec, Frame } from "./values.js" */

/**
 * What a link uses of a WebSocket.
 * @typedef {object} Socket
 * @property {string} binaryType
 * @property {(data: any) => void} send
 * @property {(code?: number) => void} close
 * @property {(type: any, listener: (event: any) => void) => void} addEventListener
 */

/** @typedef {new (url: string, protocols: string[]) => Socket} SocketClass */

/** @typedef {{urls: string[], codec: Codec, WebSocket: SocketClass}} Route */

/**
 * What a link's messages come from and go to. A method that throws drops the socket.
 * @typedef {object} End
 * @property {() => Promise<string>} token
 * @property {() => object} hello
 * @property {(answer: Map<string, any>, token: string) => void} welcome
 * @property {(refusal: BrinkError, token: string) => void} refused
 * @property {(frames: Frame[], bytes: number) => void} receive
 * @property {() => void} quiet The node has said nothing for a while: ask it something.
 * @property {(cause: Error) => void} lost
 */

/** After one attempt at once, the pause doubles from the first to the longest. */
const FIRST_PAUSE_MS = 25;
const MAX_PAUSE_MS = 2000;
/** How long a socket must last for the next attempt to come at once. */
const STEADY_MS = 1000;
/** Bounds the getting of a token, the connection and the hello. */
const CONNECT_MS = 5000;
/** Silence is counted in beats, since a busy or suspended program has heard nothing either. */
const BEAT_MS = 1000;
const SILENT_BEATS = 3;
/** Of the statuses of a close, only the first ends a session. */
const GOODBYE = 1000;
const DROPPED = 4000;

/** Returns the addresses of /ws at some nodes. @param {string | URL | (string | URL)[]} urls */
export function endpoints(urls) {
  const all = [urls ?? []].flat().flatMap((one) => String(one).split(",")).map((text) => text.trim());
  return (all.length > 0 ? all : [""]).map((text) => {
    if (!/^(ws|http)s?:\/\//.test(text)) throw new TypeError(`"${text}" names no node: give a URL such as ws://localhost:7379`);
    const url = new URL(text.replace(/^http/, "ws"));
    if (url.pathname === "/") url.pathname = "/ws";
    return url.href;
  });
}

/** Half of the pause is random, so that the clients of a restarted node do not return together. @param {number} failures */
const backOff = (failures) => (Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (failures - 1)) * (1 + Math.random())) / 2;

export class Link {
  #route;
  #end;
  #closing = new AbortController();
  /** @type {Socket | undefined} */
  #socket;
  /** @type {(cause: Error, status?: number) => void} */
  #drop = () => {};
  /** It doubles until something is heard: a large message on a slow network looks like silence. */
  #patience = SILENT_BEATS;

  /** @param {Route} route @param {End} end */
  constructor(route, end) {
    this.#route = route;
    this.#end = end;
    queueMicrotask(() => this.#run());
  }

  /** Sends a message if there is a socket. @param {string | Uint8Array} message */
  send(message) {
    this.#socket?.send(message);
  }

  /** Ends the session at the node, and connects again. @param {Error} cause */
  hangUp(cause) {
    this.#drop(cause, GOODBYE);
  }

  /** @param {Error} cause */
  close(cause) {
    this.#closing.abort();
    this.hangUp(cause);
  }

  async #run() {
    const { signal } = this.#closing;
    for (let choice = 0, failures = 0; !signal.aborted; failures++) {
      const lasted = await this.#converse(this.#route.urls[choice % this.#route.urls.length]);
      if (lasted === undefined) choice++;
      else if (lasted > STEADY_MS) failures = 0;
      if (failures > 0) await pause(backOff(failures), signal);
    }
  }

  /**
   * Carries the link on one socket, and resolves to how long that was of use, if at all.
   * @param {string} url @returns {Promise<number | undefined>}
   */
  #converse(url) {
    const { codec, WebSocket } = this.#route;
    /** @type {Socket | undefined} */
    let socket;
    /** @type {number | undefined} */
    let linkedAt;
    let over = false;
    let silent = 0;

    return new Promise((resolve) => {
      const drop = (this.#drop = (cause, status = DROPPED) => {
        if (over) return;
        over = true;
        clearInterval(timer);
        this.#socket = undefined;
        socket?.close(status);
        resolve(linkedAt === undefined ? undefined : performance.now() - linkedAt);
        if (!this.#closing.signal.aborted) this.#end.lost(cause);
      });
      let timer = setInterval(() => drop(new Error(`${url} did not answer in ${CONNECT_MS / 1000} s`)), CONNECT_MS);

      const beat = () => {
        if (++silent > this.#patience) {
          this.#patience *= 2;
          drop(new Error(`${url} has fallen silent`));
        } else if (silent > 1) this.#end.quiet();
      };

      /** @param {string} type @param {(event: any) => void} listener */
      const on = (type, listener) =>
        socket?.addEventListener(type, (event) => {
          try {
            if (!over) listener(event);
          } catch (cause) {
            drop(/** @type {Error} */ (cause));
          }
        });

      /** @param {Frame} answer @param {string} token */
      const greet = ([name, , value], token) => {
        if (name === "err") {
          const refusal = new BrinkError(value);
          this.#end.refused(refusal, token);
          throw refusal;
        }
        clearInterval(timer);
        timer = setInterval(beat, BEAT_MS);
        linkedAt = performance.now();
        this.#socket = socket;
        this.#end.welcome(value, token);
      };

      /** @param {string} token */
      const dial = (token) => {
        if (over) return;
        socket = new WebSocket(url, [codec.subprotocol]);
        socket.binaryType = "arraybuffer";
        on("open", () => socket?.send(codec.encode([["hello", 0, { token, ...this.#end.hello() }]])));
        on("error", (event) => drop(new Error(`the connection to ${url} failed${event.message ? ": " + event.message : ""}`)));
        on("close", () => drop(new Error(`the connection to ${url} closed`)));
        on("message", ({ data }) => {
          silent = 0;
          if (linkedAt === undefined) return greet(codec.decode(data)[0], token);
          this.#patience = SILENT_BEATS;
          this.#end.receive(codec.decode(data), data.byteLength ?? data.length);
        });
      };
      this.#end.token().then(dial).catch((cause) => drop(cause instanceof Error ? cause : new Error(String(cause))));
    });
  }
}
