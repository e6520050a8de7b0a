import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import express from "express";
import { rateLimit } from "express-rate-limit";
import { RedisStore } from "rate-limit-redis";
import { clients, race } from "./clients.js";

for (const [name, connect] of Object.entries(clients)) {
  test(`rate-limit-redis on ${name}`, async (t) => {
    const { send } = await connect(t);
    const store = new RedisStore({ sendCommand: send, prefix: name });
    const server = express()
      .use(rateLimit({ store, limit: 5, windowMs: 3_600_000, keyGenerator: () => "user" }))
      .get("/", (_, response) => response.end())
      .listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");
    const get = () => fetch(`http://127.0.0.1:${server.address().port}/`, { method: "HEAD" });

    const { won: responses } = await race(8, get);
    assert.deepEqual(responses.map((r) => r.status).sort(), [200, 200, 200, 200, 200, 429, 429, 429]);

    await send("SCRIPT", "FLUSH");
    const retryAfter = Number((await get()).headers.get("retry-after"));
    assert.ok(retryAfter > 0 && retryAfter <= 3601);
    await store.decrement("user");
    assert.equal((await store.get("user")).totalHits, 8);

    await store.resetKey("user");
    assert.equal((await get()).headers.get("x-ratelimit-remaining"), "4");
  });
}
