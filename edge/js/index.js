// The client for browsers and worker runtimes.

import { Client } from "./core/index.js";
import { msgpack } from "./msgpack.js";

export * from "./core/index.js";

/** @type {typeof Client.connect} */
export const connect = (urls, options) => Client.connect(urls, { codec: msgpack, ...options });
