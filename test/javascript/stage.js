// Real nodes, each behind a link that can be broken. javascript_test.go runs them.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../edge/js/node.js";

assert.ok(process.env.STAGE_URL, "run these tests with `make test-interop`, which starts their nodes");

async function order(body) {
  const response = await fetch(process.env.STAGE_URL, { method: "POST", body: JSON.stringify(body) });
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}

export const mint = (rules, seconds = 60) => order({ action: "mint", rules, seconds });

/** Starts a node. Its connect goes through the link, and its admin round it. */
export async function start(t, settings = {}) {
  const { node, url, direct, token } = await order({ action: "start", settings });
  const open = async (to, options) => {
    const client = await connect(to, { token, ...options });
    t.after(() => client.close());
    return client;
  };
  const admin = await open(direct);
  const actions = ["cut", "blackHole", "loseReplies", "mend", "replace"].map((action) => [action, () => order({ action, node })]);
  const figure = async (name) => Number((await admin.call("INFO", "all")).match(new RegExp(`^${name}:(?:calls=)?(\\d+)`, "m"))?.[1] ?? 0);
  return { url, token, admin, figure, connect: (options) => open(url, options), ...Object.fromEntries(actions) };
}

/** Starts an edge that reaches its owner through the owner's link. */
export async function startEdge(t, owner, settings = {}) {
  const edge = await start(t, { upstream: owner.url, ...settings });
  await until(() => edge.admin.call("DBSIZE").then(() => true, () => false));
  return edge;
}

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(10)) assert.ok(Date.now() < deadline, `never: ${condition}`);
}

export const next = async (iterator) => (await iterator.next()).value;

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
