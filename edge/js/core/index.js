// The client with no dependency. It speaks JSON, unless it is given another codec.

import { Client } from "./client.js";

export { Client };
export { json } from "./json.js";
export { Limiter, fixedWindow, gcra, quota, slidingLog, slidingWindow, tokenBucket } from "./limiter.js";
export { Script } from "./script.js";
export { BrinkError, toBytes } from "./values.js";

/** @typedef {import("./client.js").Options} Options */
/** @typedef {import("./feeds.js").Entry} Entry */
/** @typedef {import("./feeds.js").Message} Message */
/** @typedef {import("./feeds.js").Subscription} Subscription */
/** @typedef {import("./limiter.js").Decision} Decision */
/** @typedef {import("./limiter.js").Policy} Policy */
/** @typedef {import("./values.js").Argument} Argument */
/** @typedef {import("./values.js").Codec} Codec */
/** @typedef {import("./values.js").Value} Value */
/** @typedef {import("./values.js").Word} Word */

export const { connect } = Client;
