// For each line of its input, counts up a key of each group with ioredis in cluster mode, and prints both.

import { createInterface } from "node:readline";
import { Cluster } from "ioredis";

const [address, password] = process.argv.slice(2);
const client = new Cluster([`redis://${address}`], { redisOptions: { password } });
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
while (!(await lines.next()).done) {
  console.log(...(await Promise.all([client.incr("a"), client.incr("b")])).map(String));
}
client.disconnect();
