// Times on the data's own clock. Each is a number of seconds, which read as UTC gives that clock.

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const MONTH = 30.44 * DAY;
const MONDAY = 4 * DAY;
const STEPS = [
  1, 2, 5, 15, 30, ...[1, 2, 5, 15, 30].map((n) => n * MINUTE), ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY), ...[1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60_000].map((n) => n * MONTH),
];

const stampOf = (seconds) => new Date(1000 * seconds).toJSON()?.slice(0, -5).replace("T", " ") ?? "?";

/** "2026-03-02 14:30". Seconds, and a time of day, are left out if they are zero. */
export const clockText = (seconds) => stampOf(seconds).replace(/( 00:00)?:00$/, "");

/** Labels for round times on one axis: months, days, or days without their year and with a time. */
export function clockLabels(times) {
  const stamps = times.map(stampOf);
  const unneeded = [/-01 00:00:00$/, / 00:00:00$/].find((end) => stamps.every((stamp) => end.test(stamp)));
  const seconds = stamps.every((stamp) => stamp.endsWith(":00")) ? -3 : undefined;
  return stamps.map((stamp) => (unneeded ? stamp.replace(unneeded, "") : stamp.slice(5, seconds)));
}

/** Round times, up to about `spans` apart in all, from at or before `low` to after `high`. */
export function clockEdges(low, high, spans) {
  const step = STEPS.find((seconds) => seconds * spans >= high - low) ?? STEPS.at(-1);
  const [start, months] = [new Date(1000 * low), Math.round(step / MONTH)];
  const firstMonth = Math.floor((12 * start.getUTCFullYear() + start.getUTCMonth()) / months) * months;
  const origin = step % (7 * DAY) ? 0 : MONDAY;
  const edge = (i) => (months
    ? new Date(0).setUTCFullYear(0, firstMonth + i * months) / 1000
    : origin + (Math.floor((low - origin) / step) + i) * step);
  const edges = [edge(0)];
  while (edges.at(-1) <= high) edges.push(edge(edges.length));
  return edges;
}

/** A brush's end, to the day, hour, minute or second, as suits an axis of this length. */
export function roundedTime(seconds, length) {
  const unit = [DAY, HOUR, MINUTE].find((each) => 50 * each <= length) ?? 1;
  return Math.round(seconds / unit) * unit;
}
