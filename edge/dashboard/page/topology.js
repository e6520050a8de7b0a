// A cluster's shape, from its replies in Redis's formats.

/**
 * @typedef {object} Member
 * @property {string} address
 * @property {boolean} primary
 * @property {boolean} myself
 * @property {string} health Is "online", or what is wrong.
 * @property {number} behind How far a replica's offset trails its primary's, or NaN.
 */

/** @typedef {{ranges: [first: number, last: number][], members: Member[]}} Shard */

/** Returns the shards in the order of their slots. @param {Map<string, any>[]} shards CLUSTER SHARDS @param {string} nodes CLUSTER NODES @returns {Shard[]} */
export function topologyOf(shards, nodes) {
  const lines = new Map(nodes.split("\n").map((line) => line.trim().split(" ")).map((words) => [words[0], words]));
  const all = shards.map((shard) => {
    const slots = /** @type {number[]} */ (shard.get("slots")).map(Number);
    const members = /** @type {Map<string, any>[]} */ (shard.get("nodes"));
    const primaries = members.filter((node) => node.get("role") === "master");
    const leader = primaries.find((node) => node.get("health") === "online") ?? primaries[0];
    return {
      ranges: slots.flatMap((first, i) => (i % 2 === 0 ? [/** @type {[number, number]} */ ([first, slots[i + 1]])] : [])),
      members: members.map((node) => memberOf(node, leader, lines.get(node.get("id")))).sort((a, b) => Number(b.primary) - Number(a.primary)),
    };
  });
  return all.sort((a, b) => (a.ranges[0]?.[0] ?? Infinity) - (b.ranges[0]?.[0] ?? Infinity));
}

/** @param {Map<string, any>} node @param {Map<string, any> | undefined} leader @param {string[]} [line] @returns {Member} */
function memberOf(node, leader, line = []) {
  const flags = line[2]?.split(",") ?? [];
  const primary = node.get("role") === "master";
  const doubt = flags.includes("fail?") ? "suspect" : line[7] === "disconnected" ? "disconnected" : undefined;
  const health = node.get("health");
  const ahead = Number(leader?.get("replication-offset")) || NaN; // A node gives 0 for an offset that it does not know.
  return {
    address: `${node.get("endpoint") || node.get("ip")}:${node.get("port") ?? node.get("tls-port")}`,
    primary,
    myself: flags.includes("myself"),
    health: health === "online" ? (doubt ?? health) : health === "loading" ? "out of sync" : health, // It may be copying, or have just stopped.
    behind: primary ? NaN : Math.max(0, ahead - Number(node.get("replication-offset"))),
  };
}
