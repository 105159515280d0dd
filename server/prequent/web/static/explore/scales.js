// How a column is laid along an axis: as a few levels, or as a range of numbers.
import { briefBins } from "../lib/bins.js";
import { clamp, sum } from "../lib/numbers.js";

export const BLANK = "(blank)";
const TAIL = 0.01;

/** From 0 to 1, and always the same for a row. */
export const jitter = (row, salt = 0) => (1e5 * (1 + Math.sin(row * 1.7 + salt * 0.9 + 0.5))) % 1;

function figuresFor(value, gap, least) {
  const size = Math.abs(value);
  return clamp(size && gap ? Math.floor(Math.log10(size)) - Math.floor(Math.log10(gap)) + 2 : 0, least, 15);
}

/** A number to four figures or so, or to as many as tell it from one that is `gap` away. */
export function figure(value, gap = Infinity) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(figuresFor(value, gap, 3) - 1);
  return value.toLocaleString("en-US", { maximumSignificantDigits: figuresFor(value, gap, Math.max(4, String(Math.round(size)).length)) });
}

/** A brush's end on an axis of this length. It is rounded before it selects, so its words are exact. */
export const rounded = (value, length) => Number(value.toPrecision(figuresFor(value, length / 10, 1)));

/**
 * The states that occur, with the rarest lumped together beyond `most`, and then blanks. Gives their
 * `labels`, `counts` and `values` (for a condition), and `of(row)`, a row's place among them.
 */
export function levelsOf(column, most) {
  const { states, codes, numbers } = column;
  column.labels ??= numbers ? briefBins(states, numbers) : states;
  const totals = new Array(states.length + 1).fill(0);
  for (const code of codes) totals[code + 1] += 1;
  const seen = [...states.keys()].filter((code) => totals[code + 1]);
  const byCount = seen.toSorted((a, b) => totals[b + 1] - totals[a + 1]);
  const rare = new Set(seen.length > most ? byCount.slice(most - 1) : []);
  const groups = seen.filter((code) => !rare.has(code)).map((code) => [column.labels[code], [code]]);
  if (rare.size) groups.push([`(${rare.size} rarer)`, [...rare]]);
  if (totals[0]) groups.push([BLANK, [-1]]);
  const places = new Int16Array(totals.length);
  groups.forEach(([, groupCodes], place) => groupCodes.forEach((code) => (places[code + 1] = place)));
  return {
    labels: groups.map(([label]) => label),
    counts: groups.map(([, groupCodes]) => sum(groupCodes.map((code) => totals[code + 1]))),
    values: groups.map(([, groupCodes]) => groupCodes.map((code) => states[code] ?? "")),
    of: (row) => places[codes[row] + 1],
  };
}

/** Of sorted numbers, by linear interpolation. */
export function quantile(sorted, share) {
  const place = share * (sorted.length - 1);
  const below = sorted[Math.floor(place)];
  return below + (place % 1) * (sorted[Math.ceil(place)] - below);
}

/**
 * The range to draw. It stops short of a thin tail that would squeeze all the rest into a corner.
 * `width` is its length if all the numbers are the same.
 */
export function rangeOf(numbers, width = 0) {
  const sorted = numbers.filter(Number.isFinite).sort();
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 0];
  const half = (width || Math.abs(least) || 1) / 2;
  if (least === most) return { low: least - half, high: most + half };
  const [low, high] = [quantile(sorted, TAIL), quantile(sorted, 1 - TAIL)];
  const reach = (high - low) / 2 || Infinity;
  return { low: low - least > reach ? low : least, high: most - high > reach ? high : most };
}

/** Round edges for about `bars` equal bars over a range. Whole numbers get whole edges. */
export function edgesOf({ low, high }, bars, isWhole) {
  const rough = high / bars - low / bars;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75), isWhole ? 1 : 0);
  const first = Math.floor(low / step);
  const length = Math.floor(high / step) - first + 2;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(15)));
}
