import assert from "node:assert/strict";
import { test } from "node:test";
import { mint, next, start, startEdge, times, until } from "./stage.js";

const add = (client, id, value = "v") => client.call("XADD", "s", `${id}-0`, "f", value);
const brief = ({ id, gap, reset }) => [id, gap, reset];
const killSessions = (node) => node.admin.call("CLIENT", "KILL", "TYPE", "normal", "SKIPME", "yes");

test("follow misses and repeats nothing across breaks and lost sessions", async (t) => {
  const owner = await start(t);
  const edge = await startEdge(t, owner);
  const entries = (await edge.connect()).follow("s", "0");
  let id = 0;
  for (const fault of [edge.mend, () => killSessions(edge), owner.mend, edge.replace]) {
    await times(50, (i) => add(owner.admin, id + i + 1));
    for (let i = 0; i < 50; i++) {
      if (i === 20) await fault();
      assert.deepEqual(brief(await next(entries)), [`${++id}-0`, false, false]);
    }
  }
  await add(owner.admin, 999, new Uint8Array([255]));
  assert.deepEqual((await next(entries)).fields, ["f", new Uint8Array([255])]);
});

test("follow starts at the end, and reports gaps and resets", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  await add(client, 1);
  const entries = client.follow("s");
  const first = next(entries);
  await until(() => node.figure("followed_streams"));
  await node.cut();
  await killSessions(node);
  await add(node.admin, 2);
  await node.mend();
  const seen = await first;
  assert.deepEqual(brief(seen), ["2-0", false, false]);
  await entries.return();
  await until(async () => (await node.figure("followed_streams")) === 0);

  await times(3, (i) => add(client, 3 + i));
  await client.call("XTRIM", "s", "MAXLEN", 2);
  const later = client.follow("s", seen);
  assert.deepEqual([await next(later), await next(later)].map(brief), [["4-0", true, false], ["5-0", false, false]]);
  await client.multi([["DEL", "s"], ["XADD", "s", "1-0", "f", "v"]]);
  assert.deepEqual(brief(await next(later)), ["1-0", true, true]);
});

test("a follower that does not read lets go of the stream, and later carries on", async (t) => {
  const node = await start(t);
  const entries = (await node.connect()).follow("s", "0");
  await add(node.admin, 1);
  await next(entries);
  for (let id = 2; id <= 300; id++) await add(node.admin, id, "x".repeat(50_000));
  await until(async () => (await node.figure("followed_streams")) === 0);
  for (let id = 2; id <= 300; id++) assert.deepEqual(brief(await next(entries)), [`${id}-0`, false, false]);
});

test("a feed ends quietly on abort, and throws what will not pass", async (t) => {
  const node = await start(t);
  const client = await node.connect({ token: await mint("~s +@all") });
  const abort = new AbortController();
  const waiting = client.follow("s", "$", { signal: abort.signal }).next();
  await until(() => node.figure("followed_streams"));
  abort.abort();
  assert.ok((await waiting).done);
  await until(async () => (await node.figure("followed_streams")) === 0);
  await assert.rejects(client.follow("secret").next(), { code: "NOPERM" });
  await assert.rejects(client.follow("s", "soon").next(), /stream ID/);
  await assert.rejects(client.watch(["DEL", "s"]).next(), /can be watched/);
  await assert.rejects(client.subscribe("news"), { code: "NOPERM" });
});

test("watch gives a slow reader the latest", async (t) => {
  const patient = { "max-staleness": "1h" };
  const owner = await start(t, patient);
  const client = await (await startEdge(t, owner, patient)).connect();
  const results = client.watch(["GET", "n"]);
  assert.deepEqual(await next(results), { value: null });
  const fast = client.watch(["GET", "n"]);
  for (let n = 1; n <= 20; n++) {
    await owner.admin.call("INCR", "n");
    assert.deepEqual(await next(fast), { value: String(n) });
  }
  await client.call("PING");
  assert.deepEqual(await next(results), { value: "20" });
});

test("watch gives one error while it cannot vouch", async (t) => {
  const owner = await start(t);
  const results = (await (await startEdge(t, owner)).connect()).watch(["GET", "n"]);
  await until(async () => (await next(results)).value === null);
  await owner.blackHole();
  assert.equal((await next(results)).error.code, "STALE");
  const healed = next(results);
  await owner.admin.call("SET", "n", "healed");
  await owner.mend();
  assert.deepEqual(await healed, { value: "healed" });
});

test("a subscription survives a break, and says when it may have missed messages", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  const subscription = await client.subscribe(["a", "b"]);
  const [messages, matches] = [subscription, await client.psubscribe("b*")].map((s) => s[Symbol.asyncIterator]());
  await node.loseReplies();
  await node.admin.call("PUBLISH", "b", new Uint8Array([200]));
  await node.mend();
  assert.deepEqual(await next(messages), { missed: false, channel: "b", payload: new Uint8Array([200]) });
  assert.deepEqual(await next(matches), { missed: false, pattern: "b*", channel: "b", payload: new Uint8Array([200]) });
  await matches.return();

  await node.admin.call("CLIENT", "KILL", "TYPE", "pubsub");
  assert.deepEqual(await next(messages), { missed: true });
  await client.call("PUBLISH", "a", "again");
  assert.equal((await next(messages)).payload, "again");

  for (let i = 0; i < 200; i++) await client.call("PUBLISH", "a", "x".repeat(100_000));
  let kept = 0;
  while (!(await next(messages)).missed) kept++;
  assert.ok(kept > 0 && kept < 200, `${kept} were kept`);

  await subscription.close();
  await until(async () => (await node.figure("pubsub_clients")) === 0);
});
