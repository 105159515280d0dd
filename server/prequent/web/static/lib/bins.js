// The names of bins, such as "[0.25, 3)", "<= 0" and "7". Each says exactly which numbers it holds.

const NUMBER = /-?\d+(\.\d+)?(e[-+]?\d+)?/g;
const [FEWEST_FIGURES, MOST_WHOLE_FIGURES] = [4, 7];
const EARLIER_FIGURES = 6;

const figuresIn = (text) => text.replace(/e.*|\D/g, "").replace(/^0+/, "").length;

/** Gives `low`, `high`, and whether each is itself in: `hasLow`, `hasHigh`. Other text gives NaN. */
export function intervalOf(name) {
  const [, opening, low, high, closing] = name.match(/^([[(])(\S+), (\S+)([\])])$/) ?? [];
  if (opening) return { low: Number(low), high: Number(high), hasLow: opening === "[", hasHigh: closing === "]" };
  const all = { low: -Infinity, high: Infinity, hasLow: true, hasHigh: true };
  const [, sign, orEqual, edge] = name.match(/^([<>])(=?) (\S+)$/) ?? [];
  if (sign === "<") return { ...all, high: Number(edge), hasHigh: orEqual === "=" };
  if (sign === ">") return { ...all, low: Number(edge), hasLow: orEqual === "=" };
  return name === "any" ? all : { ...all, low: Number(name || NaN), high: Number(name || NaN) };
}

export function nameOfInterval({ low = -Infinity, high = Infinity, hasLow = true, hasHigh = true }) {
  if (low === high) return String(low);
  if (low === -Infinity) return high === Infinity ? "any" : `<${hasHigh ? "=" : ""} ${high}`;
  return high === Infinity ? `>${hasLow ? "=" : ""} ${low}` : `${hasLow ? "[" : "("}${low}, ${high}${hasHigh ? "]" : ")"}`;
}

export function isWithin(value, { low, high, hasLow, hasHigh }) {
  return (hasLow ? value >= low : value > low) && (hasHigh ? value <= high : value < high);
}

/** Those of the states that share a number with the named bin. */
export function overlapping(name, states) {
  const one = intervalOf(name);
  return states.filter((state) => {
    const other = intervalOf(state);
    const [low, high] = [Math.max(one.low, other.low), Math.min(one.high, other.high)];
    return low < high || (low === high && isWithin(low, one) && isWithin(low, other));
  });
}

/** The state that an earlier release, which rounded edges, gave this name. Links still hold those. */
export function formerlyNamed(name, states) {
  const figures = Math.min(Math.max(EARLIER_FIGURES, ...(name.match(NUMBER) ?? []).map(figuresIn)), 17);
  const rounded = (text) => text.replace(NUMBER, (number) => Number(number).toPrecision(figures));
  const found = states.filter((state) => rounded(state) === rounded(name));
  return found.length === 1 ? found[0] : undefined;
}

/** A long decimal's first digits and "…", with so many that none of `others` begins with them too. */
function cutShort(text, others) {
  const [, digits, exponent = ""] = text.match(/^([^e]*)(e.*)?$/);
  if (!digits.includes(".") || figuresIn(text) <= MOST_WHOLE_FIGURES) return text;
  const edge = Number(text);
  for (let end = digits.indexOf(".") + 2; end < digits.length - 1; end++) {
    const start = digits.slice(0, end);
    const [least, most] = [start, `${start}${"9".repeat(20)}`].map((each) => Math.abs(each + exponent));
    const beginsAlike = (value) => value !== edge && value * Math.sign(edge) >= least && value * Math.sign(edge) < most;
    if (figuresIn(start) >= FEWEST_FIGURES && !others.some(beginsAlike)) return `${start}…${exponent}`;
  }
  return text;
}

/** No edge is rounded, which would move it past real values. A long one is cut, and says so. */
export function briefBins(states, numbers = []) {
  const others = [...states.flatMap((state) => state.match(NUMBER) ?? []).map(Number), ...numbers];
  return states.map((state) => state.replace(NUMBER, (edge) => cutShort(edge, others)));
}

export const isBinned = ({ kind, states }) => kind === "number" || (kind === "context" && /^<=? /.test(states[1]));

/** A variable's states, in brief if they are bins. */
export const labelsOf = (variable) => (isBinned(variable) ? briefBins(variable.states) : variable.states);
