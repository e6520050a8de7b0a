// The client for Node, which before version 22 has no WebSocket.

import { WebSocket as Library } from "ws";
import { connect as connectWith } from "./index.js";

export * from "./index.js";

/** A socket whose node has gone would otherwise keep the process for half a minute. */
const CLOSE_MS = 500;

class WebSocket extends Library {
  /** @param {string} url @param {string[]} protocols */
  constructor(url, protocols) {
    super(url, protocols, /** @type {object} */ ({ maxPayload: 0, perMessageDeflate: false, closeTimeout: CLOSE_MS }));
  }
}

/** @type {typeof connectWith} */
export const connect = (urls, options) => connectWith(urls, { WebSocket, ...options });
