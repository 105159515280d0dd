// Numbers, times and names as people read them.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** 64-bit integers and NaN arrive as text, so each of these takes text too. */
export const count = (value) => whole.format(Number(value));
export const compact = (value) => brief.format(Number(value));
export const counted = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

export function fixed(value, digits = 2) {
  if (value === null || !Number.isFinite(Number(value))) return "–";
  const rounded = Number(Number(value).toFixed(digits)) || 0;
  return rounded.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function percent(share, digits = 1) {
  return Number.isFinite(Number(share)) ? `${fixed(100 * share, digits)}%` : "–";
}

/** With three figures, or as a whole number. */
export const figure = (value) => (Math.abs(value) >= 100 ? count(value) : String(Number(Number(value).toPrecision(3))));

/** The two largest units: "2 h 5 min", or "2 hours". */
export function duration(seconds) {
  const whole = Math.round(seconds < 600 ? seconds : 60 * Math.round(seconds / 60));
  const parts = [[Math.floor(whole / 86_400), "day"], [Math.floor(whole / 3_600) % 24, "hour"], [Math.floor(whole / 60) % 60, "minute"], [whole % 60, "second"]];
  const first = parts.findIndex(([number]) => number > 0);
  const [large, small] = first < 0 ? [parts[3]] : parts.slice(first);
  return small?.[0] ? [large, small].map(([number, unit]) => `${count(number)} ${unit === "minute" ? "min" : unit[0]}`).join(" ") : counted(...large);
}

/** "UTC+05:30", for a clock that is so many seconds ahead. */
export const zone = (offset) => `UTC${offset ? (offset > 0 ? "+" : "-") + new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16) : ""}`;

/** A timestamp, on a clock that is so many seconds ahead of UTC. */
export function time(stamp, offset = 0) {
  const clock = new Date(Date.parse(stamp) + 1000 * offset).toISOString().slice(0, 19).replace("T", " ");
  return `${clock} ${zone(offset)}`;
}

export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** "900 rows · 3 nodes · 2 edges", from GetModel's reply. */
export function sizeOf({ rows, warmingUp, variables, graph }) {
  const shape = warmingUp ? [] : [counted(variables.length, "node"), counted(graph?.edges.length ?? 0, "edge")];
  return [counted(rows, "row"), ...shape].join(" · ");
}

export function shorten(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
