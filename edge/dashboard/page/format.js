// Figures, as an operator reads them. One that is not known is a dash.

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  if (!Number.isFinite(value)) return "–";
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  return Number(value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2)) + units[unit];
}

/** @param {number} n */
export const count = (n) => scaled(n, 1000, ["", "k", "M", "G", "T"]);

/** @param {number} n */
export const exact = (n) => (Number.isFinite(n) ? n.toLocaleString("en") : "–");

/** @param {number} n */
export const bytes = (n) => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);

/** @param {number} n */
export const micros = (n) => scaled(n, 1000, [" µs", " ms", " s"]);

/** @param {number} share */
export const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(share === 1 ? 0 : 1)}%` : "–");

/** Gives the two largest units of a span of time. @param {number} ms */
export function span(ms) {
  if (!(ms >= 1000)) return scaled(ms, 1, [" ms"]);
  const s = Math.floor(ms / 1000);
  const parts = Object.entries({ d: Math.floor(s / 86400), h: Math.floor(s / 3600) % 24, min: Math.floor(s / 60) % 60, s: s % 60 });
  const first = parts.findIndex(([, n]) => n > 0);
  return parts.slice(first, first + 2).flatMap(([unit, n]) => (n > 0 ? `${n} ${unit}` : [])).join(" ");
}

/** @param {number} pttl */
export const ttl = (pttl) => (pttl < 0 ? "none" : span(pttl));

/** Gives a time of day, and the date unless that is today's. @param {number} unixMs */
export function clock(unixMs) {
  const at = new Date(unixMs);
  const today = at.toDateString() === new Date().toDateString();
  return Number.isNaN(at.getTime()) ? "–" : at.toLocaleString(undefined, { dateStyle: today ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" });
}
