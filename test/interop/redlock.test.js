import assert from "node:assert/strict";
import test from "node:test";
import Redlock from "redlock";
import { clients, race } from "./clients.js";

const HOUR = 3_600_000;

async function connect(t, options) {
  const { client } = await clients.ioredis(t);
  return { client, redlock: new Redlock([client], options) };
}

test("one of many gets a lock, extends it and gives it back", async (t) => {
  const { client, redlock } = await connect(t, { retryCount: 0 });
  const { won, lost } = await race(10, () => redlock.lock("job", HOUR));
  assert.equal(won.length, 1);
  assert.deepEqual(new Set(lost.map((error) => error.name)), new Set(["LockError"]));

  const lock = await won[0].extend(2 * HOUR);
  assert.ok((await client.pttl("job")) > HOUR);
  await lock.unlock();
  assert.equal(await client.exists("job"), 0);
});

test("resources with one tag are locked together", async (t) => {
  const { client, redlock } = await connect(t, { retryCount: 0 });
  await redlock.lock(["{order}a", "{order}b"], HOUR);
  await assert.rejects(redlock.lock(["{order}b", "{order}c"], HOUR), { name: "LockError" });
  assert.equal(await client.exists("{order}a", "{order}b", "{order}c"), 2);
});

test("a lock keeps updates apart", async (t) => {
  const { won } = await race(10, async () => {
    const { client, redlock } = await connect(t, { retryCount: -1, retryDelay: 2, retryJitter: 1 });
    const lock = await redlock.lock("counter:lock", HOUR);
    const count = Number(await client.get("counter"));
    await client.set("counter", count + 1);
    await lock.unlock();
    return count;
  });
  assert.deepEqual(won.sort(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
});
