// Where each row is drawn on the first two principal components of some columns.
import { principalComponents } from "./pca.js";
import { jitter } from "./scales.js";

const JITTER = 0.02;
/** By their first column, so that they go when its table does. */
const projections = new WeakMap();

/** Rows with the same states would hide each other, so each is drawn a little way off. */
function spreadOut(scores, salt) {
  const sorted = scores.toSorted();
  const reach = JITTER * (sorted.at(-1) - sorted[0] || 1);
  return scores.map((score, row) => score + reach * (jitter(row, salt) + jitter(row, salt + 2) - 1));
}

function project(columns) {
  const components = principalComponents(columns, columns[0].codes.length);
  const isSpread = !columns.some((column) => column.numbers);
  const [x, y] = components.map(({ scores }, salt) => (isSpread ? spreadOut(scores, salt) : scores));
  return { components, isSpread, x, y };
}

export function projectionOf(columns) {
  const [known, key] = [projections.get(columns[0]) ?? new Map(), JSON.stringify(columns.map(({ name }) => name))];
  if (!known.has(key)) projections.set(columns[0], known.set(key, project(columns)));
  return known.get(key);
}
