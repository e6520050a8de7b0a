// Reads INFO and LATENCY HISTOGRAM, and turns two readings into rates.

/** The page's own polling is left out of what it shows. */
const POLLING = /^(info$|(latency|hotkeys|slowlog|cluster)\|)/;

/** The fields of INFO, or of CLUSTER INFO. */
export class Info {
  /** @param {string} text */
  constructor(text) {
    this.fields = new Map([...text.matchAll(/^([^#:\r\n]+):(.*)$/gm)].map(([, name, value]) => [name, value]));
  }

  /** @param {string} name */
  text(name) {
    return this.fields.get(name) ?? "";
  }

  /** Returns NaN for a field that is missing. @param {string} name */
  number(name) {
    return Number(this.fields.get(name));
  }

  /** Returns the fields like edge0:a=1,b=2, each with the pattern's group as its id. @param {RegExp} pattern @returns {Record<string, string>[]} */
  records(pattern) {
    return [...this.fields].flatMap(([name, value]) => {
      const id = pattern.exec(name)?.[1];
      return id === undefined ? [] : { ...Object.fromEntries(value.split(",").map((pair) => pair.split("="))), id };
    });
  }

  get role() {
    if (this.fields.has("upstream_link")) return "edge";
    if (this.text("role") === "slave") return "replica";
    return this.number("cluster_enabled") || this.number("connected_slaves") ? "primary" : "owner";
  }
}

/** @typedef {{info: Info, histograms?: Map<string, Map<string, any>>}} Reading */

/**
 * What happened between two readings. Rates are for a second, times are in microseconds, and NaN is not known.
 * @typedef {object} Sample
 * @property {number} at
 * @property {{name: string, rate: number, mean: number, failed: number, calls: number}[]} commands
 * @property {number} throughput
 * @property {number} errors
 * @property {number} mean
 * @property {number} p99 A bound: a power of two.
 * @property {number} reads
 * @property {number} hitRate
 * @property {number} evictions
 * @property {number} used
 * @property {number} limit
 */

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Returns undefined if the node has restarted, or its counters were reset. @param {Reading} before @param {Reading} after @returns {Sample | undefined} */
export function sampleBetween(before, after) {
  const growth = (/** @type {string} */ name) => after.info.number(name) - before.info.number(name);
  if (before.info.text("run_id") !== after.info.text("run_id") || growth("total_commands_processed") < 0) return undefined;
  const seconds = growth("server_time_usec") / 1e6;
  if (!(seconds > 0)) return undefined;

  const earlier = new Map(commandRecords(before).map((record) => [record.id, record]));
  const commands = commandRecords(after).map((record) => {
    const [calls, usec, failed, rejected] = ["calls", "usec", "failed_calls", "rejected_calls"].map((name) => Number(record[name]) - Number(earlier.get(record.id)?.[name] ?? 0));
    return { name: record.id, rate: calls / seconds, mean: usec / calls, failed: (failed + rejected) / seconds, calls: Number(record.calls) };
  });
  const throughput = sum(commands.map((command) => command.rate));
  const reads = growth("keyspace_hits") + growth("keyspace_misses");
  return {
    at: Date.now(),
    commands,
    throughput,
    errors: sum(commands.map((command) => command.failed)),
    mean: sum(commands.map((command) => command.rate && command.rate * command.mean)) / throughput,
    p99: percentile(0.99, bucketsOf(before), bucketsOf(after)),
    reads: reads / seconds,
    hitRate: growth("keyspace_hits") / reads,
    evictions: growth("evicted_keys") / seconds,
    used: after.info.number("used_memory"),
    limit: after.info.number("maxmemory"),
  };
}

/** @param {Reading} reading */
const commandRecords = ({ info }) => info.records(/^cmdstat_(.+)/).filter(({ id }) => !POLLING.test(id));

/** Returns how many calls took up to each bound, and longer than the one before. @param {Reading} reading */
function bucketsOf({ histograms }) {
  /** @type {Map<number, number>} */
  const buckets = new Map();
  for (const [name, figures] of histograms ?? []) {
    let quicker = 0;
    for (const [bound, calls] of POLLING.test(name) ? [] : figures.get("histogram_usec")) {
      buckets.set(bound, (buckets.get(bound) ?? 0) + calls - quicker);
      quicker = calls;
    }
  }
  return buckets;
}

/** @param {number} share @param {Map<number, number>} before @param {Map<number, number>} after */
function percentile(share, before, after) {
  const added = [...after].sort(([a], [b]) => a - b).map(([bound, calls]) => [bound, Math.max(0, calls - (before.get(bound) ?? 0))]);
  let wanted = share * sum(added.map(([, calls]) => calls));
  return added.find(([, calls]) => calls > 0 && (wanted -= calls) <= 0)?.[0] ?? NaN;
}
