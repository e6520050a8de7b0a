import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import handler from "./function.js";

test("it asks the origin once, and limits each caller", async (t) => {
  let asked = 0;
  const origin = createServer((request, response) => response.end(JSON.stringify({ path: request.url, asked: ++asked })));
  await once(origin.listen(0, "127.0.0.1"), "listening");
  t.after(() => origin.close());
  const env = { ...process.env, ORIGIN: `http://127.0.0.1:${origin.address().port}` };
  const get = (caller) => handler.fetch(new Request("http://edge.test/items?page=2", { headers: { "cf-connecting-ip": caller } }), env);

  for (const cache of ["miss", "hit", "hit", "hit", "hit"]) {
    const response = await get("192.0.2.1");
    assert.equal(response.headers.get("X-Cache"), cache);
    assert.deepEqual(await response.json(), { path: "/items?page=2", asked: 1 });
  }
  const refused = await get("192.0.2.1");
  assert.equal(refused.status, 429);
  assert.ok(Number(refused.headers.get("Retry-After")) >= 1);
  assert.equal((await get("192.0.2.2")).status, 200);
});
