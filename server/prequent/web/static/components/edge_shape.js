// The SVG paths of an edge's line and arrowhead.
import { clamp } from "../lib/numbers.js";

const HEAD = 7;
const LOOP = 24;
const STEEPEST = 0.6;

/** How far a line moves sideways for each step down at a bend: none where it turns back. */
function slope(above, at, below) {
  const [first, second] = [(at.x - above.x) / (at.y - above.y), (below.x - at.x) / (below.y - at.y)];
  const mean = first * second > 0 ? (2 * first * second) / (first + second) : 0;
  return clamp(mean, -STEEPEST, STEEPEST);
}

/** The ends are boxes by their centres. `shift` moves the arrowhead along its box's side. */
export function edgeShape(from, to, bends, shift, { width = 1 }) {
  const leaves = to.y >= from.y ? 1 : -1;
  const arrives = to.y > from.y ? 1 : -1;
  const size = HEAD + width / 2;
  const tip = { x: to.x + shift, y: to.y - (arrives * to.height) / 2 };
  const points = [{ x: from.x, y: from.y + (leaves * from.height) / 2 }, ...bends, { x: tip.x, y: tip.y - arrives * size }];
  let at = { ...points[0], slope: 0 };
  let line = `M${at.x} ${at.y}`;
  points.slice(1).forEach((point, index) => {
    // A bend runs straight through the middle half of its layer, clear of the nodes beside it.
    const half = (point.layerHeight ?? 0) / 4;
    const bendSlope = half && slope(points[index], point, points[index + 2]) * Math.min(1, HEAD / half);
    const top = { x: point.x - bendSlope * half, y: point.y - half };
    const pull = Math.max(Math.abs(top.y - at.y) / 2, leaves === arrives ? 0 : LOOP);
    line += `C${at.x + at.slope * pull} ${at.y + leaves * pull} ${top.x - bendSlope * pull} ${top.y - arrives * pull} ${top.x} ${top.y}`;
    at = { x: point.x + bendSlope * half, y: point.y + half, slope: bendSlope };
    line += `L${at.x} ${at.y}`;
  });
  return { line, head: `M${tip.x} ${tip.y}l${-size / 2} ${-arrives * size}h${size}z` };
}
