// Parallel coordinates: each row is a line on a canvas, beneath SVG axes that take brushes.
// Axes that do not fit go on in another tier, which begins with the last axis of the one above.
import { color } from "../components/chart.js";
import { intervalOf, nameOfInterval } from "../lib/bins.js";
import { h, replace, svg } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { ascending, clamp } from "../lib/numbers.js";
import { clockText, roundedTime } from "./clock.js";
import { BLANK, figure, jitter, levelsOf, rangeOf, rounded } from "./scales.js";
import { createSurface, fittedText } from "./surface.js";

const [TOP, BOTTOM, TIER_HEIGHT] = [34, 334, 350];
const LEAST_SPACING = 100;
const MOST_LEVELS = 10;
const BAND_GAP = 14;
const BLANK_ROOM = 30;
const CLICK_PIXELS = 4;
const INK = 14;
const GREY = "#8c8c8c"; // many faint lines of a tinted grey would round to green

// An axis has each row's height in `ys`, `ticks`, `bands`, `within(top, bottom)`, which gives the values
// that a brush holds, and `extentsOf(values)`, which gives those of their brushes.
function numberAxis({ numbers, isTime }) {
  const { low, high } = rangeOf(numbers, isTime && 1);
  const hasBlanks = numbers.some(Number.isNaN);
  const floor = BOTTOM - (hasBlanks ? BLANK_ROOM : 0);
  const heightOf = (value) => floor - (floor - TOP) * clamp((value - low) / (high - low), 0, 1);
  const valueAt = (y) => (isTime ? roundedTime : rounded)(low + ((floor - y) / (floor - TOP)) * (high - low), high - low);
  const text = (value) => (isTime ? clockText(roundedTime(value, high - low)) : figure(value, high - low));
  const ys = numbers.map((value, row) => (Number.isNaN(value) ? BOTTOM - 10 * jitter(row) : heightOf(value)));
  const middle = valueAt((TOP + floor) / 2);
  const ticks = [
    { y: TOP, label: `${numbers.some((value) => value > high) ? "≥ " : ""}${text(high)}` },
    { y: heightOf(middle), label: text(middle) },
    { y: floor, label: `${numbers.some((value) => value < low) ? "≤ " : ""}${text(low)}` },
    ...(hasBlanks ? [{ y: BOTTOM - 5, label: BLANK }] : []),
  ];
  function within(top, bottom) {
    const span = nameOfInterval({ low: bottom < floor ? valueAt(bottom) : -Infinity, high: top > TOP ? valueAt(top) : Infinity });
    return [...(top <= floor ? [span] : []), ...(hasBlanks && bottom >= BOTTOM - 10 ? [""] : [])];
  }
  const extentOf = (value) => (value ? [heightOf(intervalOf(value).high) - 1, heightOf(intervalOf(value).low) + 1] : [BOTTOM - 12, BOTTOM + 2]);
  return { ys, ticks, bands: [{ top: TOP, bottom: floor }], within, extentsOf: (values) => values.map(extentOf).filter(([top]) => top > 0) };
}

/** Each level has a band as tall as its share of the rows, over which its lines are spread. */
function levelAxis(column) {
  const { labels, counts, values, of } = levelsOf(column, MOST_LEVELS);
  const perRow = (BOTTOM - TOP - BAND_GAP * (labels.length - 1)) / column.codes.length;
  let top = TOP;
  const bands = counts.map((rows) => {
    const band = { top, bottom: top + rows * perRow };
    top = band.bottom + BAND_GAP;
    return band;
  });
  return {
    ys: Float64Array.from(column.codes, (_, row) => bands[of(row)].top + jitter(row) * counts[of(row)] * perRow),
    ticks: bands.map((band, i) => ({ y: (band.top + band.bottom) / 2, label: labels[i] })),
    bands,
    within: (from, to) => values.filter((_, i) => from <= bands[i].bottom + BAND_GAP / 2 && bands[i].top - BAND_GAP / 2 <= to).flat(),
    extentsOf: (held) => bands.filter((_, i) => values[i].some((value) => held.includes(value))).map((band) => [band.top - 2, band.bottom + 2]),
  };
}

/** As few tiers as leave each axis its room, and evenly filled. */
function tiersOf(axes, width) {
  const mostGaps = Math.max(Math.floor(width / LEAST_SPACING) - 1, 2);
  const gaps = Math.ceil((axes.length - 1) / Math.ceil((axes.length - 1) / mostGaps)) || 1;
  const length = Math.ceil((axes.length - 1) / gaps) || 1;
  return Array.from({ length }, (_, tier) => axes.slice(tier * gaps, (tier + 1) * gaps + 1));
}

function drawLines(pen, axes, rows, stroke) {
  pen.strokeStyle = stroke;
  pen.globalAlpha = clamp(INK / rows.length ** 0.7, 0.02, 0.8);
  for (const row of rows) {
    pen.beginPath();
    for (const { x, ys } of axes) pen.lineTo(x, ys[row]);
    if (axes.length === 1) pen.lineTo(axes[0].x + 40, axes[0].ys[row]);
    pen.stroke();
  }
}

export function createParallel({ selection, signal }) {
  const surface = createSurface("parallel", signal);

  /** The selection's conditions by column, if it is one that brushes on these axes can show. */
  function brushesOn(columns) {
    const [clause = [], ...others] = selection.clauses;
    const isShown = !others.length && clause.every(([subject]) => columns.some(({ name }) => name === subject));
    return new Map(isShown ? clause : []);
  }

  function drawAxis({ column, x, ticks, bands, within, extentsOf }, brushes, spacing) {
    const marks = svg("g");
    const showBrushes = (extents) => replace(marks, extents.map(([y, bottom]) => svg("rect", { class: "brush", x: -9, width: 18, rx: 3, y, height: bottom - y })));
    const showSelection = () => showBrushes(extentsOf(brushes.get(column.name) ?? []));
    showSelection();
    let start = null;
    const heightOf = (event) => event.clientY - grip.ownerSVGElement.getBoundingClientRect().top;
    const extent = (event) => ascending([start, heightOf(event)]).map((y) => clamp(y, TOP, BOTTOM));
    const grip = svg("rect", {
      class: "grip", x: -16, y: TOP - 10, width: 32, height: BOTTOM - TOP + 20,
      onpointerdown(event) {
        start = heightOf(event);
        grip.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => start !== null && showBrushes([extent(event)]),
      onpointercancel() { // the page is scrolling
        start = null;
        showSelection();
      },
      onpointerup(event) {
        if (start === null) return;
        const [[top, bottom], next] = [extent(event), new Map(selection.isAdding ? [] : brushes)];
        start = null;
        if (bottom - top >= CLICK_PIXELS) next.set(column.name, within(top, bottom));
        else if (!next.delete(column.name)) next.set(column.name, within(top - CLICK_PIXELS, bottom + CLICK_PIXELS));
        showSelection();
        selection.choose(...next);
      },
    });
    return svg("g", { transform: `translate(${x} 0)`, "data-axis": column.name },
      fittedText(column.title, spacing - 8, { class: "axis-title", x: -9, y: 12 }),
      bands.map(({ top, bottom }) => svg("rect", { class: "band", x: -1.5, y: top, width: 3, height: Math.max(bottom - top, 2) })),
      marks, ticks.map(({ y, label }) => fittedText(label, spacing - 18, { class: "tick", x: 7, y })), grip);
  }

  function paint(columns, width) {
    const tiers = tiersOf(columns.map((column) => ({ column, ...(column.numbers ? numberAxis : levelAxis)(column) })), width);
    const [[others, selected], brushes] = [selection.split(), brushesOn(columns)];
    const spacing = (width - 16) / tiers[0].length;
    const label = `Parallel coordinates of ${counted(others.length + selected.length, "row")}, ${counted(selected.length, "row")} selected`;
    replace(surface.drawing, tiers.map((tier) => {
      const axes = tier.map((axis, i) => ({ ...axis, x: Math.round(16 + spacing * i) }));
      const size = { width: width * devicePixelRatio, height: TIER_HEIGHT * devicePixelRatio, style: { width: `${width}px` } };
      const canvas = h("canvas", { ...size, role: "img", "aria-label": label });
      const pen = canvas.getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      drawLines(pen, axes, others, GREY);
      drawLines(pen, axes, selected, color("accent")());
      return h("div", { class: "tier" }, canvas, svg("svg", { width, height: TIER_HEIGHT }, axes.map((axis) => drawAxis(axis, brushes, spacing))));
    }));
  }

  function draw(columns) {
    surface.show((width) => paint(columns, width));
    return "Drag along an axis, and along others to narrow it down. Click an axis to drop its brush.";
  }

  return { element: surface.element, draw };
}
