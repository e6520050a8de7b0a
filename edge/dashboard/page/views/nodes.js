// This node, its links and their lag, and its cluster.

import { badge, card, facts, h, meter, note, problem, table, update } from "../dom.js";
import { Info } from "../figures.js";
import { bytes, exact, micros, percent, span } from "../format.js";
import { SLOTS } from "../heatmap.js";
import { isOutage } from "../node.js";
import { topologyOf } from "../topology.js";

/** @import { BrinkNode } from "../node.js" */

const TONES = ["accent", "blue", "violet", "amber", "green"];
/** A shard's row names this many ranges of slots. */
const MAX_RANGES = 6;

/** @param {Pick<BrinkNode, "info" | "poll">} node */
export function nodesView(node) {
  const element = h("div", { class: "stack" });
  /** @type {HTMLElement[]} */
  let cluster = [];
  return {
    element,
    async refresh() {
      try {
        const shards = await node.poll("CLUSTER", "SHARDS");
        const [nodes, state] = await Promise.all([node.poll("CLUSTER", "NODES"), node.poll("CLUSTER", "INFO")]);
        cluster = [clusterCard(topologyOf(shards, nodes), new Info(state))];
      } catch (error) {
        const expected = node.info instanceof Info && node.info.number("cluster_enabled") > 0;
        if (!isOutage(error)) cluster = expected ? [card("Cluster", problem(error))] : [];
      }
      const { info } = node;
      if (info instanceof Error) update(element, card("This node", problem(info)), ...cluster);
      else update(element, nodeCard(info), ...cluster, ...upstreamCards(info), ...replicationCards(info), edgesCard(info), spacesCard(info));
    },
  };
}

/** @param {boolean} well @param {string} text */
const state = (well, text) => badge(text, well ? "good" : "bad");

/** @param {Info} info */
function nodeCard(info) {
  const stored = info.number("aof_enabled") > 0 || info.number("aof_current_size") > 0;
  const diskWell = ["aof_last_write_status", "rdb_last_bgsave_status"].every((name) => info.text(name) !== "err");
  return card(["This node", badge(info.role, "list"), note(info.text("brink_version"))], facts({
    "Up for": span(1000 * info.number("uptime_in_seconds")),
    Clients: `${exact(info.number("connected_clients"))} of ${exact(info.number("maxclients"))}`,
    Blocked: exact(info.number("blocked_clients")),
    "Followed streams": exact(info.number("followed_streams")),
    Watches: exact(info.number("watched_commands")),
    "Process memory": bytes(info.number("used_memory_rss")),
    Disk: diskWell ? (stored ? bytes(info.number("aof_current_size")) : "no log") : state(false, "failing"),
  }));
}

/** @param {Info} info */
function upstreamCards(info) {
  if (info.role !== "edge") return [];
  const [lag, limit] = [info.number("upstream_lag_ms"), info.number("upstream_lag_limit_ms")];
  return [card(["Upstream", state(info.text("upstream_link") === "up", `link ${info.text("upstream_link")}`), state(lag < limit, lag < limit ? "fresh" : "stale")], facts({
    "Lag, at most": span(lag),
    "Lag allowed": span(limit),
    "Round trip": micros(info.number("upstream_round_trip_usec")),
    Requests: exact(info.number("upstream_requests")),
    "Copies fetched": exact(info.number("copies_fetched")),
    Invalidated: exact(info.number("copies_invalidated")),
    "Breaks resumed": exact(info.number("upstream_resumes")),
    "Links reset": exact(info.number("upstream_resets")),
  }))];
}

/** @param {Info} info */
function replicationCards(info) {
  if (info.role === "replica") {
    const link = info.text("master_link_status");
    return [card(["Primary", state(link === "up", `link ${link}`)], facts({
      Address: `${info.text("master_host")}:${info.text("master_port")}`,
      "Last heard": info.number("master_last_io_seconds_ago") >= 0 ? `${info.text("master_last_io_seconds_ago")} s ago` : "–",
      Offset: exact(info.number("slave_repl_offset")),
      Copying: info.number("master_sync_in_progress") ? "yes" : "no",
    }))];
  }
  const rows = info.records(/^slave(\d+)$/).map((replica) => [
    h("code", {}, `${replica.ip}:${replica.port}`),
    badge(replica.state, replica.state === "online" ? "good" : "warn"),
    exact(Math.max(0, info.number("master_repl_offset") - Number(replica.offset))),
    `${replica.lag} s`,
  ]);
  return rows.length === 0 ? [] : [card("Replicas", table({ Address: "", State: "", "Offset behind": "number", Lag: "number" }, rows, ""))];
}

/** @param {Info} info */
function edgesCard(info) {
  const rows = info.records(/^edge(\d+)$/).map((edge) => [
    h("code", {}, edge.addr),
    state(edge.leased === "1", edge.leased === "1" ? "leased" : "no lease"),
    `${span(Number(edge.idle_ms))} ago`,
    bytes(Number(edge.backlog_bytes)),
    exact(Number(edge.keys)),
  ]);
  return card("Edges", table({ Address: "", State: "", "Last renewal": "number", "Waiting to be sent": "number", "Keys held": "number" }, rows, "No edge is linked to this node."));
}

/** @param {Info} info */
function spacesCard(info) {
  const rows = info.records(/^space(\d+)$/).map((space) => [
    h("span", {}, h("a", { href: `#keys?space=${space.id}` }, `Space ${space.id}`), ` ${space.name} `, space.warning === "1" ? badge("nearly full", "warn") : ""),
    space.policy,
    exact(Number(space.keys)),
    bytes(Number(space.used_memory)),
    Number(space.maxmemory) ? `${bytes(Number(space.maxmemory))}, ${space.budget}` : "none",
    meter(Number(space.fill_percent) / 100, percent(Number(space.fill_percent) / 100)),
  ]);
  return card("Spaces", table({ Space: "", Eviction: "", Keys: "number", Memory: "number", Budget: "number", Full: "number" }, rows, "This node holds no keys."));
}

/** @param {import("../topology.js").Shard[]} shards @param {Info} info */
function clusterCard(shards, info) {
  const tone = (/** @type {number} */ shard) => `var(--${TONES[shard % TONES.length]})`;
  const width = (/** @type {number} */ slots) => `${(100 * slots) / SLOTS}%`;
  const bar = shards.flatMap(({ ranges }, i) => ranges.map(([first, last]) => h("i", { style: { "--tone": tone(i), left: width(first), width: width(last - first + 1) } })));
  const rows = shards.flatMap(({ ranges, members }, i) => {
    const named = ranges.slice(0, MAX_RANGES).map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
    const slots = ranges.length > MAX_RANGES ? `${named} and ${ranges.length - MAX_RANGES} more` : named || "none";
    return members.map((member, j) => [
      j === 0 ? h("span", {}, h("span", { class: "swatch", style: { "--tone": tone(i) } }), slots) : "",
      h("span", {}, h("code", {}, member.address), " ", member.myself ? badge("this node") : ""),
      member.primary ? "primary" : "replica",
      badge(member.health, member.health === "online" ? "good" : member.health.startsWith("fail") ? "bad" : "warn"),
      member.primary || !Number.isNaN(member.behind) ? exact(member.behind) : note("see its primary"),
    ]);
  });
  const served = `${exact(info.number("cluster_slots_ok"))} of ${exact(SLOTS)} slots served`;
  return card(
    ["Cluster", note(served), state(info.text("cluster_state") === "ok", info.text("cluster_state"))],
    h("div", { class: "slots", role: "img", "aria-label": served }, ...bar),
    table({ Slots: "", Node: "", Role: "", Health: "", "Offset behind": "number" }, rows, "The cluster has no nodes."),
  );
}
