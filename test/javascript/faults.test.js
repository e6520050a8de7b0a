import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { mint, next, start, times, until } from "./stage.js";

const works = (client) => until(() => client.call("PING").then(() => true, () => false));

test("a write whose reply was lost gets it after the break, and runs once", async (t) => {
  const node = await start(t);
  const statuses = [];
  const client = await node.connect({ space: 1, onStatus: ({ connected }) => statuses.push(connected) });
  await node.loseReplies();
  const reply = client.call("INCR", "n");
  await until(() => node.figure("cmdstat_incr"));
  await node.mend();
  assert.equal(await reply, 1);
  assert.equal(await client.call("GET", "n"), "1");
  assert.deepEqual([statuses[0], statuses[1], statuses.at(-1)], [true, false, true]);
});

test("under load, breaks lose and repeat nothing", async (t) => {
  const node = await start(t);
  const client = await node.connect();
  let breaking = true;
  const counts = times(20, async (i) => {
    let count = 0;
    while (breaking) assert.deepEqual(await client.multi([["INCR", `n${i}`], ["ECHO", "x".repeat(500)]]), [++count, "x".repeat(500)]);
    return count;
  });
  // After more breaks in a row, the pause before it connects again would use up most of its patience.
  for (const fault of [node.cut, node.loseReplies, node.blackHole]) {
    await sleep(50);
    await fault();
    await sleep(20);
    await node.mend();
    await client.call("PING");
  }
  breaking = false;
  assert.ok(Math.min(...(await counts)) >= 3);
});

test("when the node stays away, what was sent is UNKNOWN and the rest TRYAGAIN", async (t) => {
  const node = await start(t);
  let connected;
  const client = await node.connect({ onStatus: (status) => (connected = status.connected) });
  await node.blackHole();
  const sent = assert.rejects(client.call("INCR", "sent"), { code: "UNKNOWN" });
  await until(() => !connected); // Nothing has closed the socket.
  await assert.rejects(client.call("INCR", "unsent"), { code: "TRYAGAIN" });
  await sent;
  await assert.rejects(client.multi([["INCR", "unsent"]]), { code: "TRYAGAIN" });
  await node.mend();
  await works(client);
  assert.deepEqual(await client.call("MGET", "sent", "unsent"), [null, null]);
});

test("a restarted node gets nothing that was sent to the old one", async (t) => {
  const node = await start(t);
  let connected;
  const client = await node.connect({ space: 2, onStatus: (status) => (connected = status.connected) });
  await node.blackHole();
  const sent = assert.rejects(client.call("INCR", "sent"), { code: "UNKNOWN" });
  await node.replace();
  await node.cut();
  await until(() => !connected);
  const unsent = client.call("INCR", "unsent");
  await node.mend();
  await sent;
  assert.equal(await unsent, 1);
  assert.match(await client.call("INFO", "keyspace"), /Keyspace\r\ndb2:keys=1,/);
});

test("a long wait is not taken for a dead socket", async (t) => {
  const node = await start(t);
  let sockets = 0;
  class Counted extends WebSocket {
    number = ++sockets;
  }
  const client = await node.connect({ WebSocket: Counted });
  assert.equal(await client.call("BLPOP", "q", 5.5), null);
  assert.equal(sockets, 2);
});

test("a token is replaced before it expires, and no call or feed notices", async (t) => {
  const node = await start(t);
  // The client sees a token that lasts 4 s. For the node it lasts a minute, so that no stall of the machine ends a session.
  const now = Date.now;
  t.mock.method(Date, "now", () => now() + 56_000);
  let minted = 0;
  const client = await node.connect({ token: () => (minted++, mint("~* +@all", 60)) });
  const [entries, watched] = [client.follow("s", "0"), client.watch(["GET", "done"])];
  assert.deepEqual(await next(watched), { value: null });
  const change = next(watched);
  await times(10, async (i) => {
    for (let count = 1; minted < 4; count++) {
      assert.equal(await client.call("INCR", `n${i}`), count);
      if (i > 0) continue;
      await client.call("XADD", "s", `${count}-0`, "a", "b");
      assert.equal((await next(entries)).id, `${count}-0`);
    }
  });
  assert.deepEqual(await change, { value: null });
});

test("a token that expires and cannot be replaced ends feeds, with the cause", async (t) => {
  const node = await start(t);
  const client = await node.connect({ token: await mint("~* &* +@all", 5) });
  const subscription = (await client.subscribe("news"))[Symbol.asyncIterator]();
  await Promise.all([client.follow("s"), subscription].map((feed) => assert.rejects(feed.next(), /expired/)));
  await until(() => client.call("PING").catch((error) => error.code === "WRONGPASS"));
});

test("a refused token is asked for again", async (t) => {
  const node = await start(t);
  let password = "first";
  await node.admin.call("ACL", "SETUSER", "app", "on", ">first", "+@all");
  let breaks = 0;
  const client = await node.connect({ token: () => `app:${password}`, onStatus: ({ connected }) => (breaks += !connected) });
  await node.admin.call("ACL", "SETUSER", "app", "resetpass", `>${(password = "second")}`);
  await node.mend();
  await until(() => breaks > 0);
  assert.equal(await client.call("ACL", "WHOAMI"), "app");
});

test("feeds outlive a token that expires before it is replaced", async (t) => {
  const node = await start(t);
  const first = await mint("~* &* +@all", 5);
  const expired = () => fetch(node.url.replace("ws", "http") + "/ping", { headers: { Authorization: `Bearer ${first}` } }).then(({ ok }) => !ok);
  const client = await node.connect({ token: async () => ((await expired()) ? mint("~* &* +@all") : first) });
  const subscription = (await client.subscribe("news"))[Symbol.asyncIterator]();
  const [entries, watched] = [client.follow("s", "0"), client.watch(["GET", "k"])];
  const changed = async () => {
    for await (const { value } of watched) if (value) return value;
  };
  const outcomes = Promise.all([next(entries).then(({ id }) => id), changed(), next(subscription)]);
  outcomes.catch(() => {});
  await until(expired);
  await node.admin.multi([["XADD", "s", "1-0", "a", "b"], ["SET", "k", "new"]]);
  assert.deepEqual(await outcomes, ["1-0", "new", { missed: true }]);
});
