// The first two principal components of standardised numbers and centred one-hot states.
import { sum } from "../lib/numbers.js";

const MOST_STEPS = 60;
const SQUARINGS = 40;
const TINY = 1e-9;

const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);

function addTo(target, factor, vector) {
  for (let i = 0; i < target.length; i++) target[i] += factor * vector[i];
  return target;
}

function unit(vector) {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}

// A block is one column's features: each row has `values[row]` in the feature `places[row]`.
// So the one-hot matrix is never written out. A blank or infinite number counts as the mean.
function numberBlock(numbers) {
  const known = numbers.filter(Number.isFinite);
  const size = known.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const mean = sum(known.map((value) => value / size)) / known.length;
  const centred = numbers.map((value) => (Number.isFinite(value) ? value / size - mean : 0));
  const deviation = Math.sqrt(dot(centred, centred) / known.length);
  const values = centred.map((value) => (deviation > TINY ** 1.5 ? value / deviation : 0));
  const variance = dot(values, values) / numbers.length;
  return { width: 1, places: new Int16Array(numbers.length), values, variance };
}

function stateBlock({ codes, states }) {
  const places = codes.map((code) => code + 1);
  const shares = new Float64Array(states.length + 1);
  for (const place of places) shares[place] += 1 / codes.length;
  const values = new Float64Array(codes.length).fill(1);
  return { width: shares.length, places, values, variance: 1 - dot(shares, shares) };
}

function project(blocks, rows, direction) {
  const scores = new Float64Array(rows);
  for (const { start, places, values } of blocks) {
    for (let row = 0; row < rows; row++) scores[row] += values[row] * direction[start + places[row]];
  }
  const mean = sum(scores) / rows;
  return scores.map((score) => score - mean);
}

function timesCovariance(blocks, rows, direction) {
  const scores = project(blocks, rows, direction);
  const product = new Float64Array(direction.length);
  for (const { start, places, values } of blocks) {
    for (let row = 0; row < rows; row++) product[start + places[row]] += values[row] * scores[row];
  }
  return product.map((total) => total / rows);
}

// Lanczos's method: an orthonormal basis that holds the leading directions, and the covariance in it.
function krylov(multiply, width) {
  const basis = [];
  const images = [];
  const outside = (vector) => {
    for (const known of [...basis, ...basis]) addTo(vector, -dot(vector, known), known);
    return vector;
  };
  while (basis.length < Math.min(width, MOST_STEPS)) {
    let next = outside(images.at(-1)?.slice() ?? new Float64Array(width));
    if (dot(next, next) < TINY ** 2) {
      next = outside(next.map((_, i) => Math.sin((i + 1) ** 2 * (basis.length + 1.5))));
    }
    basis.push(unit(next));
    images.push(multiply(basis.at(-1)));
  }
  return { basis, small: basis.map((vector) => Float64Array.from(images, (image) => dot(vector, image))) };
}

// A high power of a symmetric matrix has only its leading direction left in its rows.
function leading(matrix) {
  let power = matrix;
  for (let step = 0; step < SQUARINGS; step++) {
    const size = Math.sqrt(sum(power.map((row) => dot(row, row)))) || 1;
    power = power.map((row, _, all) => row.map((_, j) => dot(row, all[j]) / size / size));
  }
  return unit(power.reduce((best, row) => (dot(row, row) > dot(best, best) ? row : best)));
}

/** For each of two components: the rows' `scores`, its `share` of the variance, and each column's `weights`. */
export function principalComponents(columns, rows) {
  const blocks = columns.map((column) => (column.numbers ? numberBlock(column.numbers) : stateBlock(column)));
  let width = 0;
  for (const block of blocks) [block.start, width] = [width, width + block.width];
  const total = sum(blocks.map((block) => block.variance));
  const { basis, small } = krylov((direction) => timesCovariance(blocks, rows, direction), width);
  return [0, 1].map(() => {
    const mix = leading(small);
    const variance = dot(mix, small.map((row) => dot(row, mix)));
    small.forEach((row, i) => addTo(row, -variance * mix[i], mix));
    const found = basis.reduce((partial, vector, i) => addTo(partial, mix[i], vector), new Float64Array(width));
    const largest = found.reduce((best, value) => (Math.abs(value) > Math.abs(best) + TINY ? value : best));
    const direction = found.map((value) => (variance > TINY ? value * Math.sign(largest) : 0));
    return {
      scores: project(blocks, rows, direction),
      share: variance > TINY ? variance / total : 0,
      weights: blocks.map(({ start, width }) => direction.subarray(start, start + width)).map((loadings) => dot(loadings, loadings)),
    };
  });
}
