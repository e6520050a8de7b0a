import assert from "node:assert/strict";
import { test } from "node:test";
import { Ratelimit } from "@upstash/ratelimit";
import { Redis } from "@upstash/redis";
import { createClient } from "@vercel/kv";

const { UPSTASH_REDIS_REST_URL: owner, EDGE_REST_URL: edge, UPSTASH_REDIS_REST_TOKEN: token } = process.env;
const next = (subscriber, event) => new Promise((resolve) => subscriber.on(event, resolve));

for (const [role, url] of Object.entries({ owner, edge })) {
  const clients = {
    "@upstash/redis": new Redis({ url, token }),
    "@upstash/redis with base64": new Redis({ url, token, responseEncoding: "base64", enableAutoPipelining: false }),
    "@vercel/kv": createClient({ url, token }),
  };
  for (const [name, redis] of Object.entries(clients)) {
    test(`${name} at an ${role}`, async () => {
      await redis.flushall();
      const user = { name: "Zoë \u{1F600}\n", since: 1798880000123, tags: [null, true] };
      assert.equal(await redis.set("user", user, { ex: 100 }), "OK");
      assert.deepEqual(await Promise.all([redis.get("user"), redis.get("none"), redis.incrby("n", 2 ** 50), redis.ping()]), [user, null, 2 ** 50, "PONG"]);
      await redis.hset("hash", { status: "OK", count: 1 });
      assert.deepEqual(await redis.hgetall("hash"), { status: "OK", count: 1 });
      await redis.zadd("board", { score: 1.5, member: "a" }, { score: 2, member: "b" });
      assert.deepEqual(await redis.zrange("board", 0, -1, { withScores: true, rev: true }), ["b", 2, "a", 1.5]);
      await redis.xadd("log", "1-1", { event: "x" });
      assert.deepEqual(await redis.xrange("log", "-", "+"), { "1-1": { event: "x" } });
      assert.deepEqual(await redis.scan(0, { match: "h*", count: 100000 }), ["0", ["hash"]]);
      assert.deepEqual(await redis.multi().set("k", 1).incr("k").mget("k", "none").exec(), ["OK", 2, [2, null]]);
      assert.deepEqual(await redis.pipeline().rpush("list", "OK", 2).lrange("list", 0, -1).exec(), [2, ["OK", 2]]);
      assert.equal(await redis.createScript("return redis.call('incrby', KEYS[1], ARGV[1])").exec(["k"], ["3"]), 5);
      await assert.rejects(redis.incr("hash"), /WRONGTYPE/);
      await assert.rejects(redis.multi().set("k", 0).mget().exec(), /EXECABORT/);
    });
  }

  const redis = clients["@upstash/redis"];
  test(`subscribing at an ${role}`, async (t) => {
    const subscriber = redis.subscribe("news");
    t.after(() => subscriber.unsubscribe());
    await next(subscriber, "subscribe");
    for (const message of [{ text: "a,b" }, "two\nlines"]) {
      const received = next(subscriber, "message");
      await redis.publish("news", message);
      assert.deepEqual(await received, { channel: "news", message });
    }
  });

  test(`a wrong token at an ${role}`, () => assert.rejects(new Redis({ url, token: "wrong" }).get("k"), /WRONGPASS/));

  const long = "3650 d"; // No window ends during the test.
  const limiters = { fixedWindow: [5, long], slidingWindow: [5, long], tokenBucket: [5, long, 5] };
  for (const [kind, figures] of Object.entries(limiters)) {
    test(`@upstash/ratelimit's ${kind} at an ${role}`, async () => {
      const limiter = new Ratelimit({ redis, limiter: Ratelimit[kind](...figures), prefix: role + kind, ephemeralCache: false, timeout: 0 });
      const results = await Promise.all(Array.from({ length: 20 }, () => limiter.limit("ann")));
      assert.deepEqual(results.filter((r) => r.success).map((r) => r.remaining).sort(), [0, 1, 2, 3, 4]);
      assert.equal((await limiter.getRemaining("ann")).remaining, 0);
      assert.equal((await limiter.limit("bob")).success, true);

      // A reset scans for the keys of all windows, which only a tag puts in one slot.
      const name = kind === "tokenBucket" ? "bob" : "{bob}";
      await limiter.limit(name);
      await limiter.resetUsedTokens(name);
      assert.equal((await limiter.limit(name)).remaining, 4);
    });
  }
}
