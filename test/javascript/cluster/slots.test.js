import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, quota } from "../../../edge/js/node.js";

// Of two shards, each has one of these tags.
for (const tag of ["{a}", "{b}"]) {
  test(`one node serves the slot of ${tag}`, async (t) => {
    const [client, other] = await Promise.all([0, 1].map(() => connect(process.env.BRINK_URL, { token: process.env.BRINK_TOKEN })));
    t.after(() => Promise.all([client.close(), other.close()]));
    for (let n = 1; n <= 20; n++) {
      await (n % 2 ? client.call("INCR", tag) : other.pipeline([["INCR", tag], ["WAITEDGES", 0]]));
      assert.equal(await client.cached("GET", tag), String(n));
    }
    assert.equal(await client.script("return redis.call('INCR', KEYS[1])").run([tag]), 21);
    assert.deepEqual((await client.watch(["GET", tag]).next()).value, { value: "21" });
    await client.multi([["XADD", `${tag}s`, "1-0", "f", "v"], ["RPUSH", `${tag}q`, "x"]]);
    assert.equal((await client.follow(`${tag}s`, "0").next()).value.id, "1-0");
    assert.deepEqual(await client.call("BLPOP", `${tag}q`, 0), [`${tag}q`, "x"]);
    assert.deepEqual([await client.remember(`${tag}r`, 60_000, () => 1), await other.remember(`${tag}r`, 60_000, () => 2)], [1, 1]);
    assert.equal((await client.limiter("api", quota(5, 60_000)).allow(tag)).remaining, 4);
  });
}
