import assert from "node:assert/strict";
import { test } from "node:test";
import { WebSocket } from "ws";
import { msgpack } from "../../edge/js/msgpack.js";
import { BrinkError, connect, fixedWindow, gcra, json, quota, slidingLog, slidingWindow, toBytes, tokenBucket } from "../../edge/js/node.js";
import { mint, start, startEdge, times, until } from "./stage.js";

for (const codec of [msgpack, json]) {
  for (const place of ["an owner", "an edge"]) {
    test(`values survive ${codec.subprotocol} at ${place}`, async (t) => {
      const owner = await start(t);
      const client = await (place === "an edge" ? await startEdge(t, owner) : owner).connect({ codec });
      const binary = Uint8Array.from({ length: 70_000 }, (_, i) => 255 - i);
      for (const value of ["", "é😀\0\n\u2028", "\ufeff" + "csv,".repeat(99), '"\\" 12345678901234567890 \\', '{"$base64":""}', binary]) {
        await client.call("SET", binary.subarray(0, 9), value);
        assert.deepEqual(await client.call("GET", binary.subarray(0, 9)), value);
      }
      await client.call("SET", "text", Buffer.from("\ufeffé"));
      assert.deepEqual([...toBytes(await client.call("GET", "text"))], [...Buffer.from("\ufeffé")]);

      for (const n of [0, -1, 2 ** 32, -(2 ** 40), Number.MAX_SAFE_INTEGER, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)]) {
        assert.deepEqual(await client.multi([["DEL", "n"], ["INCRBY", "n", n], ["ECHO", `"${n}\\`]]).then((r) => r.slice(1)), [n, `"${n}\\`]);
      }
      await client.call("ZADD", "z", -Infinity, "a", 0.1234567890123456, "b", 1e300, "c", Infinity, "d");
      assert.deepEqual(await client.call("ZMSCORE", "z", "a", "b", "c", "d", "e"), [-Infinity, 0.1234567890123456, 1e300, Infinity, null]);

      for (const field of ["__proto__", "$error", "$integer", "1", "constructor", "\ufeff", new Uint8Array([255, 34])]) {
        await client.multi([["DEL", "h"], ["HSET", "h", field, "1"]]);
        assert.deepEqual(await client.call("HGETALL", "h"), new Map([[field, "1"]]));
      }
      const [inner] = await client.multi([["INCR", "h"]]);
      assert.ok(inner instanceof BrinkError);
      assert.equal(inner.code, "WRONGTYPE");
    });
  }
}

test("calls made together share messages, and keep their order", async (t) => {
  let messages = 0;
  class Counting extends WebSocket {
    send(data) {
      messages++;
      super.send(data);
    }
  }
  const client = await (await start(t)).connect({ WebSocket: Counting });
  for (const count of [15, 16, 1000]) {
    await client.call("DEL", "n");
    messages = 0;
    assert.deepEqual(await times(count, () => client.call("INCR", "n")), await times(count, (i) => i + 1));
    assert.ok(messages <= 1 + count / 100, `${messages} messages`);
  }
  assert.equal((await client.pipeline(await times(70_000, () => ["INCR", "n"]))).at(-1), 71_000);
});

test("bad input is refused before it is sent", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  for (const bad of [undefined, null, NaN, {}, true, [1]]) await assert.rejects(client.call("SET", "k", bad), /argument 2 is/);
  await assert.rejects(client.call(), /starts with its name/);
  await assert.rejects(client.pipeline(["GET", "k"]), /is an array/);
  await assert.rejects(client.send(Array(2 ** 20 + 1).fill("DEL")), RangeError);
  for (const command of [["select", 1], ["WATCH", "k"], [Buffer.from("Multi")], ["CLIENT", "REPLY", "OFF"]]) {
    await assert.rejects(client.pipeline([["SET", "k", 1], command]), /needs a connection of its own/);
  }
  await assert.rejects(client.multi([["SET", "k", 1], ["GET"]]), { code: "EXECABORT", message: /wrong number of arguments/ });
  assert.equal(await client.call("EXISTS", "k"), 0);

  await assert.rejects(connect("localhost:7379", { token: "t" }), /names no node/);
  await assert.rejects(connect(node.url), /option token/);
  await assert.rejects(node.connect({ token: "wrong" }), { code: "WRONGPASS" });
  await assert.rejects(node.connect({ token: () => Promise.reject(new Error("no login")) }), /no login/);
  await assert.rejects(node.connect({ space: 9999 }), /out of range/);
  await assert.rejects(node.connect({ signal: AbortSignal.abort() }), { name: "AbortError" });
});

test("a space, a token's rules and a second URL", async (t) => {
  const [dead, node] = [await start(t), await start(t)];
  await dead.cut();
  await assert.rejects(dead.connect(), /the connection to ws:.* failed/);
  const client = await connect([dead.url, node.url.replace("ws", "http")], { token: await mint("~mine* +@all"), space: 3 });
  t.after(() => client.close());
  await client.call("RPUSH", "mine", "x");
  assert.equal(await node.admin.call("EXISTS", "mine"), 0);
  assert.deepEqual(await client.call("BLPOP", "mine", 0), ["mine", "x"]);
  await assert.rejects(client.call("GET", "theirs"), { code: "NOPERM" });
});

test("a script's source is sent only when the node lacks it", async (t) => {
  const node = await start(t);
  const add = (await node.connect()).script("return redis.call('INCRBY', KEYS[1], ARGV[1]) -- é");
  await until(async () => (await add.run(["warm"], [1])) && (await node.figure("cmdstat_evalsha")) > 0);
  const before = await node.figure("cmdstat_eval");
  assert.equal(await add.run(["n"], [2]), 2);
  assert.equal(await node.figure("cmdstat_eval"), before);
  await node.admin.call("SCRIPT", "FLUSH");
  assert.equal(await add.run(["n"], [3]), 5);
  await assert.rejects(add.run(["n"], ["x"]), /not an integer/);
  await assert.rejects(add.run("n", [1]), TypeError);
});

test("a blocking command holds up no other, and an abort loses no element", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  const waits = [client.call("BLPOP", "q", 0), client.call("XREAD", "block", 0, "STREAMS", "s", "0")];
  await until(async () => (await node.figure("blocked_clients")) === 2);
  await client.pipeline([["RPUSH", "q", "x"], ["XADD", "s", "1-1", "a", "b"]]);
  assert.deepEqual(await Promise.all(waits), [["q", "x"], new Map([["s", [["1-1", ["a", "b"]]]]])]);

  let taken = 0;
  for (let i = 0; i < 100; i++) {
    const abort = new AbortController();
    const popped = client.send(["BLPOP", `race${i}`, 0], { signal: abort.signal }).then(() => taken++, (reason) => assert.equal(reason, "enough"));
    await client.call("PING");
    const pushed = i % 10 === 0 ? popped.then(() => client.call("RPUSH", `race${i}`, i)) : client.call("RPUSH", `race${i}`, i);
    if (i % 2 === 1) await pushed;
    abort.abort("enough");
    await Promise.all([popped, pushed]);
  }
  assert.ok(taken >= 50 && taken <= 90, `${taken} were taken`);
  assert.equal(taken + (await client.call("KEYS", "race*")).length, 100);
});

test("close lets calls finish, and ends what waits", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  const blocked = assert.rejects(client.call("BLPOP", "q", 0), { code: "CLOSED" });
  const [following, subscription] = [client.follow("s").next(), await client.subscribe("news")];
  await until(async () => (await node.figure("blocked_clients")) === 1);
  const write = client.call("SET", "k", "v");
  await client.close();
  await blocked;
  assert.equal(await write, "OK");
  assert.ok((await following).done);
  for await (const message of subscription) assert.fail(message);
  for (const late of [client.call("GET", "k"), client.call("BLPOP", "q", 0), client.cached("GET", "k"), client.subscribe("c")].map((p) => assert.rejects(p, { code: "CLOSED" }))) await late;
  await until(async () => (await node.figure("connected_clients")) === 1);
});

test("each limiter admits its limit", async (t) => {
  const client = await (await startEdge(t, await start(t))).connect();
  const long = 1000 * 3600_000;
  const policies = [quota(5, long), fixedWindow(5, long), slidingWindow(5, long), slidingLog(5, long), tokenBucket(5, 5, long), gcra(5, 5, long)];
  for (const [i, policy] of policies.entries()) {
    const limiter = client.limiter(`api${i}`, policy);
    const decisions = await times(8, () => limiter.allow("ada"));
    assert.deepEqual(decisions.map((d) => d.allowed && d.remaining), [4, 3, 2, 1, 0, false, false, false]);
    assert.ok(decisions[0].retryAfter === 0 && decisions[7].retryAfter > 0 && decisions[7].reset > 0);
    assert.equal((await limiter.allow("bob", 6)).retryAfter, -1);
    assert.equal(limiter.headers(decisions[0])["RateLimit-Policy"], `"api${i}";q=5;w=3600000`);
    await assert.rejects(limiter.allow(undefined), TypeError);
  }
  const limiter = client.limiter("api", quota(1, 60_000));
  assert.deepEqual(limiter.headers({ allowed: false, remaining: 0, retryAfter: 1001, reset: 5000 }), {
    "RateLimit-Policy": '"api";q=1;w=60', RateLimit: '"api";r=0;t=2', "Retry-After": "2",
  });
});

test("remember loads once among all nodes", async (t) => {
  const owner = await start(t);
  const edge = await startEdge(t, owner);
  const clients = [await owner.connect(), await edge.connect()];
  let loads = 0;
  const load = async () => {
    loads++;
    await until(async () => (await owner.figure("blocked_clients")) === 1);
    return { name: "Ada", born: new Date(0) };
  };
  for (const user of await times(50, (i) => clients[i % 2].remember("user", 60_000, load))) assert.deepEqual(user, { name: "Ada", born: "1970-01-01T00:00:00.000Z" });
  assert.equal(loads, 1);
  assert.ok((await owner.admin.call("PTTL", "user")) > 0);

  const sockets = await edge.figure("total_connections_received");
  assert.deepEqual(await times(300, (i) => clients[1].remember(`k${i}`, 60_000, () => i || null)), await times(300, (i) => i || null));
  assert.equal(await edge.figure("total_connections_received"), sockets);
});

test("remember passes a failed load on, and stores no load that a DEL has overtaken", async (t) => {
  const client = await (await start(t)).connect();
  const [failed, second] = await Promise.allSettled([client.remember("a", 60_000, () => Promise.reject(new Error("down"))), client.remember("a", 60_000, () => 2)]);
  assert.deepEqual([failed.reason.message, second.value], ["down", 2]);

  assert.equal(await client.remember("b", 60_000, () => client.call("DEL", "b").then(() => "old"), { format: "text" }), "old");
  assert.equal(await client.call("GET", "b"), null);

  for (let i = 0; i < 2; i++) assert.deepEqual(await client.remember("c", 60_000, () => new Uint8Array([65]), { format: "bytes" }), new Uint8Array([65]));
  for (const result of [undefined, new Uint8Array(1)]) await assert.rejects(client.remember("d", 60_000, () => result), /cannot be stored/);
  await assert.rejects(client.remember("c", 60_000, () => 1), /not JSON/);
  await assert.rejects(client.remember("d", 0, () => 1), RangeError);
});
