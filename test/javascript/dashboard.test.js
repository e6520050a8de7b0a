// The parts of the dashboard that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Info, sampleBetween } from "../../edge/dashboard/page/figures.js";
import { bytes, count, micros, span } from "../../edge/dashboard/page/format.js";
import { describe, join, split } from "../../edge/dashboard/page/words.js";
import { fromBytes } from "../../edge/js/core/values.js";

test("any word is shown in visible characters, and can be typed back", () => {
  const parts = [..."a \"'\\nx4é😀\ufeff\u202e\u00a0\n\0"].map((text) => [...Buffer.from(text)]).concat([[0xff], [0xc3], [0xe2, 0x80], [0xed, 0xa0, 0x80]]);
  const words = parts.flatMap((a) => parts.flatMap((b) => parts.map((c) => fromBytes(Uint8Array.from([...a, ...b, ...c])))));
  for (const word of ["", ...words]) {
    assert.deepEqual(split(join([word, word])), [word, word]);
    assert.doesNotMatch(join([word]), /[\p{C}\ufffd]/u);
  }
  assert.deepEqual(split(String.raw` SET  'it\'s \n' {"a":1} `), ["SET", "it's \\n", '{"a":1}']);
  for (const line of ['"open', "'open", '"a"b']) assert.throws(() => split(line), /quote/);
});

test("a huge reply is cut short", () => {
  assert.match(describe(Array(5000).fill(null)), /1000\) \(nil\)\n… and 4000 more$/);
  assert.match(describe("x".repeat(1e6)), /^"x{20000}" … and more$/);
});

test("figures have three digits and a unit", () => {
  assert.deepEqual([count(999.6), count(12_345), bytes(1536), micros(2_500_000), count(NaN)], ["1k", "12.3k", "1.5 KiB", "2.5 s", "–"]);
  assert.deepEqual([span(250), span(61_000), span(90_061_000)], ["250 ms", "1 min 1 s", "1 d 1 h"]);
});

test("rates are of the time between two readings, without the page's own polling", () => {
  const reading = (run, seconds, n, buckets) => ({
    info: new Info(
      `# Server\r\nrun_id:${run}\r\nserver_time_usec:${seconds * 1e6}\r\ntotal_commands_processed:${n}\r\nkeyspace_hits:${0.9 * n}\r\nkeyspace_misses:${0.1 * n}\r\n` +
        `cmdstat_get:calls=${n},usec=${3 * n},rejected_calls=${n / 100},failed_calls=0\r\ncmdstat_info:calls=${n},usec=${900 * n},rejected_calls=0,failed_calls=0\r\n`,
    ),
    histograms: new Map([["get", new Map([["histogram_usec", new Map(buckets)]])], ["info", new Map([["histogram_usec", new Map([[4096, n]])]])]]),
  });
  const first = reading("a", 10, 1000, [[1024, 1000]]);
  const { throughput, errors, mean, p99, hitRate } = sampleBetween(first, reading("a", 12, 2000, [[2, 900], [16, 995], [1024, 2000]]));
  assert.deepEqual({ throughput, errors, mean, p99, hitRate }, { throughput: 500, errors: 5, mean: 3, p99: 16, hitRate: 0.9 });
  assert.equal(sampleBetween(first, reading("restarted", 12, 2000, [])), undefined);
  assert.equal(sampleBetween(first, reading("a", 12, 10, [])), undefined);
});
