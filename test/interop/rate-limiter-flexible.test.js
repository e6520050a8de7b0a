import assert from "node:assert/strict";
import test from "node:test";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";
import { clients, race } from "./clients.js";

for (const [name, connect] of Object.entries(clients)) {
  test(`rate-limiter-flexible on ${name}`, async (t) => {
    const { client, send } = await connect(t);
    const limiter = new RateLimiterRedis({
      storeClient: client, useRedisPackage: name === "node-redis", keyPrefix: name, points: 10, duration: 3600,
    });

    const { won, lost } = await race(30, () => limiter.consume("user"));
    assert.deepEqual(won.map((result) => result.remainingPoints).sort(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    for (const refusal of lost) {
      assert.ok(refusal instanceof RateLimiterRes, refusal);
      assert.ok(refusal.msBeforeNext > 0 && refusal.msBeforeNext <= 3_600_000);
    }

    await send("SCRIPT", "FLUSH");
    assert.equal((await limiter.reward("user", 25)).remainingPoints, 5);
    assert.equal((await limiter.penalty("user", 2)).remainingPoints, 3);
    assert.equal((await limiter.get("user")).consumedPoints, 7);

    await limiter.block("user", 7200);
    await assert.rejects(limiter.consume("user"), (refusal) => refusal.msBeforeNext > 3_600_000);
    assert.equal(await limiter.delete("user"), true);
    assert.equal(await limiter.get("user"), null);
  });
}
