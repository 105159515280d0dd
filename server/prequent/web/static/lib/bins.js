// The names of a column's bins, as people read them.
import { ascending } from "./numbers.js";

const NUMBER = /\d+(\.\d+)?(e[-+]\d+)?/g;
const DECIMAL = /\d+\.\d+(e[-+]\d+)?/g;
const FEWEST_FIGURES = 3;

/** With as few figures as still keep all the edges apart, and in order. */
export function briefBins(states) {
  const edges = ascending([...new Set(states.flatMap((state) => state.match(NUMBER) ?? []))]);
  for (let figures = FEWEST_FIGURES; figures < 6; figures++) {
    const rounded = (text) => text.replace(DECIMAL, (decimal) => Number(Number(decimal).toPrecision(figures)));
    const values = edges.map(rounded).map(Number);
    if (values.every((value, i) => !i || value > values[i - 1])) return states.map(rounded);
  }
  return states;
}

/** A variable's states, in brief if they are bins. */
export function labelsOf({ kind, states }) {
  const isBinned = kind === "number" || (kind === "context" && states.some((state) => state.startsWith("< ")));
  return isBinned ? briefBins(states) : states;
}
