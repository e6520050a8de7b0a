import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { mint, start, startEdge, times, until } from "./stage.js";

/** Reports whether a read is answered before anything could have come from a socket. */
async function isLocal(client, ...command) {
  let answered = false;
  const read = client.cached(...command).then(() => (answered = true));
  for (let i = 0; i < 10; i++) await null;
  const local = answered;
  await read;
  return local;
}
const warm = (client, ...command) => until(() => isLocal(client, ...command));

for (const place of ["an owner", "an edge"]) {
  test(`at ${place}, reads are local until the key changes`, async (t) => {
    const owner = await start(t, { "max-staleness": "1s" });
    const client = await (place === "an edge" ? await startEdge(t, owner) : owner).connect();
    for (const key of ["k", Buffer.from("é"), new Uint8Array([255]), "half \ud800"]) {
      await warm(client, "HGETALL", key);
      await owner.admin.call("HSET", key, "a", 1, "b", 2);
      await until(async () => (await client.cached("HGETALL", key)).size === 2);
    }
    await warm(client, "HGETALL", "k");
    (await client.cached("HGETALL", "k")).clear();
    assert.equal((await client.cached("HGETALL", "k")).size, 2);
    assert.deepEqual([await client.cached("HGET", "k", "a"), await client.cached("HGET", "k", "b")], ["1", "2"]);

    for (let n = 1; n <= 200; n++) {
      const racing = client.cached("GET", "n");
      await client.call("INCR", "n");
      assert.equal(await client.cached("GET", "n"), String(n));
      await racing;
    }
    for (let n = 1; n <= 20; n++) {
      await warm(client, "GET", "login");
      await owner.admin.pipeline([["SET", "login", n], ["WAITEDGES", 0]]);
      assert.equal(await client.cached("GET", "login"), String(n));
    }
    await warm(client, "GET", "login");
    await client.call("FLUSHALL");
    assert.equal(await client.cached("GET", "login"), null);
  });
}

test("the lease is renewed, and answers WAITEDGES without running out", async (t) => {
  const node = await start(t, { "max-staleness": "3s" });
  const client = await node.connect();
  await until(async () => { // Unless the machine stalls, the first try does.
    await warm(client, "GET", "k");
    const reads = await node.figure("cmdstat_get");
    await sleep(3500);
    const answer = await node.admin.call("WAITEDGES", 1500).catch(String);
    await client.cached("GET", "k");
    return answer === "OK" && (await node.figure("cmdstat_get")) === reads;
  });
});

test("a silent link cannot make it serve a value past max-staleness", async (t) => {
  const node = await start(t, { "max-staleness": "500ms" });
  const client = await node.connect();
  await warm(client, "GET", "k");
  await node.blackHole();
  await node.admin.call("SET", "k", "new");
  await sleep(500);
  const read = client.cached("GET", "k");
  await node.mend();
  assert.equal(await read, "new");
});

test("nor can a machine that was suspended, or an edge that is cut off", async (t) => {
  const owner = await start(t);
  const client = await (await startEdge(t, owner)).connect();
  await warm(client, "GET", "k");
  const woken = Date.now() + 60_000;
  const clock = t.mock.method(Date, "now", () => woken);
  const local = isLocal(client, "GET", "k");
  clock.mock.restore();
  assert.equal(await local, false);

  await warm(client, "GET", "k");
  await owner.blackHole();
  await sleep(2000);
  await assert.rejects(client.cached("GET", "k"), (error) => ["STALE", "TRYAGAIN"].includes(error.code));
});

test("a key is not served past its deadline, or from a lost session", async (t) => {
  const node = await start(t, { "max-staleness": "60s" });
  const client = await node.connect();
  await client.call("SET", "k", "old");
  await warm(client, "GET", "k");
  await client.call("SET", "brief", "v", "PX", 500);
  await client.cached("GET", "brief");
  await node.blackHole();
  await sleep(500);
  const read = client.cached("GET", "brief");
  await node.mend();
  assert.equal(await read, null);

  await node.replace();
  await until(() => client.call("PING").catch(() => false));
  assert.equal(await client.cached("GET", "k"), null);
  await warm(client, "GET", "k");
  await client.call("SET", "k", "new");
  assert.equal(await client.cached("GET", "k"), "new");
});

test("it keeps to its size, and says what it cannot do", async (t) => {
  const node = await start(t, { "max-staleness": "60s" });
  const client = await node.connect({ nearCacheBytes: 10_000 });
  await times(20, (i) => client.call("SET", i, "x".repeat(1000)));
  await client.call("SET", "huge", "x".repeat(20_000));
  for (let i = 0; i < 20; i++) await Promise.all([warm(client, "GET", i), client.cached("GET", 0)]);
  await client.cached("GET", "huge");
  assert.deepEqual(await times(4, (i) => isLocal(client, "GET", [0, 19, 1, "huge"][i])), [true, true, false, false]);

  await assert.rejects(client.cached("INCR", "n"), /cannot be cached/);
  await assert.rejects(client.cached("HGETALL", "huge"), { code: "WRONGTYPE" });
  await assert.rejects(client.cached("HGET", "h"), /wrong number/);
  await assert.rejects((await node.connect({ token: await mint("~* +@read") })).cached("GET", 0), /needs CLIENT TRACKING/);
  await warm(await node.connect({ token: await mint("~* +@read +client|tracking +client|caching") }), "GET", 0);
});

test("a hash's field is not served past its own deadline", async (t) => {
  const node = await start(t, { "max-staleness": "60s" });
  const client = await node.connect();
  await client.call("SET", "k", "v");
  await warm(client, "GET", "k");
  await client.call("HSET", "h", "lasting", "v");
  await client.call("HSETEX", "h", "PX", 500, "FIELDS", 1, "brief", "v");
  await Promise.all([client.cached("HGET", "h", "brief"), client.cached("HLEN", "h")]);
  await node.blackHole();
  await sleep(500);
  const reads = Promise.all([client.cached("HGET", "h", "brief"), client.cached("HLEN", "h")]);
  await node.mend();
  assert.deepEqual(await reads, [null, 1]);
});
