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

/** A timestamp, on a clock that is so many seconds ahead of UTC. */
export function time(stamp, offset = 0) {
  const clock = new Date(Date.parse(stamp) + 1000 * offset).toISOString().slice(0, 19).replace("T", " ");
  const hoursAndMinutes = new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16);
  return `${clock} UTC${offset ? (offset > 0 ? "+" : "-") + hoursAndMinutes : ""}`;
}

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
