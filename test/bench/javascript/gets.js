// Times 1,000 concurrent GETs through Brink's client and through ioredis, against one node.
// Usage: node gets.js path/to/brink

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { connect } from "../../../edge/js/node.js";

const CONCURRENT = 1000;
const ROUNDS = 15;
const BURSTS = 10;
const WARM_UP_ROUNDS = 3;
const token = "bench";

const server = spawn(process.argv[2], ["serve", "--port", "0", "--http-port", "0", "--token", token], { stdio: ["ignore", "pipe", "ignore"] });
process.on("exit", () => server.kill());
const urls = {};
for await (const line of createInterface(server.stdout)) {
  const [url, scheme] = /(\w+):\/\/\S+/.exec(line) ?? [];
  urls[scheme] = url;
  if (urls.redis && urls.ws) break;
}

const brink = await connect(urls.ws, { token });
const [plain, batching] = [false, true].map((enableAutoPipelining) => new Redis(urls.redis, { password: token, enableAutoPipelining }));
const getters = [(key) => brink.call("GET", key), (key) => plain.get(key), (key) => batching.get(key), (key) => brink.cached("GET", key)];
const keys = Array.from({ length: CONCURRENT }, (_, i) => `key:${String(i).padStart(12, "0")}`);

async function timeBurst(get, values) {
  const started = performance.now();
  const replies = await Promise.all(keys.map((key) => get(key)));
  const spent = performance.now() - started;
  assert.deepEqual(replies, values);
  return spent;
}

console.log("| ms for 1,000 concurrent GETs | `call` | ioredis | ioredis, auto-pipelining | `cached` | Target |\n|---|--:|--:|--:|--:|---|");
for (const size of [32, 1024]) {
  const values = keys.map((key) => key.padEnd(size, "v"));
  await brink.pipeline(keys.map((key, i) => ["SET", key, values[i]]));
  const times = getters.map(() => []);
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [i, get] of getters.entries()) {
      let spent = 0;
      for (let burst = 0; burst < BURSTS; burst++) spent += await timeBurst(get, values);
      if (round >= 0) times[i].push(spent / BURSTS);
    }
  }
  const medians = times.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1]);
  const met = medians[0] <= Math.min(medians[1], medians[2]);
  console.log(`| Values of ${size} bytes | ${medians.map((ms) => ms.toFixed(2)).join(" | ")} | No slower than either${met ? "" : ", missed"} |`);
}
process.exit();
