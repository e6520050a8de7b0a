// Connections to the node in REDIS_URL, each of which ends with its test.

import assert from "node:assert/strict";
import { Redis } from "ioredis";
import { createClient } from "redis";

const url = process.env.REDIS_URL;
assert.ok(url, "run these tests with `make test-interop`, which starts a node for them");

export const clients = {
  async ioredis(t) {
    const client = new Redis(url, { lazyConnect: true });
    t.after(() => client.disconnect());
    await client.connect();
    return { client, send: (...words) => client.call(...words) };
  },

  async "node-redis"(t) {
    const client = createClient({ url });
    t.after(() => client.destroy());
    await client.connect();
    return { client, send: (...words) => client.sendCommand(words) };
  },
};

/** Starts count attempts at once, and returns the results of those that succeed and the reasons of those that fail. */
export async function race(count, attempt) {
  const outcomes = await Promise.allSettled(Array.from({ length: count }, (_, i) => attempt(i)));
  return {
    won: outcomes.filter((o) => o.status === "fulfilled").map((o) => o.value),
    lost: outcomes.filter((o) => o.status === "rejected").map((o) => o.reason),
  };
}
