// Parallel coordinates: each row is a line on a canvas, beneath SVG axes that take brushes.
import { color } from "../components/chart.js";
import { h, replace, svg } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { ascending, clamp } from "../lib/numbers.js";
import { BLANK, describeLevel, figure, jitter, levelsOf, rangeOf } from "./scales.js";
import { createSurface, fittedText } from "./surface.js";

const HEIGHT = 360;
const [TOP, BOTTOM] = [34, 334];
const LEAST_SPACING = 96;
const MOST_LEVELS = 10;
const BAND_GAP = 14;
const BLANK_ROOM = 30;
const CLICK_PIXELS = 4;
const INK = 14;
const GREY = "#8c8c8c"; // many faint lines of a tinted grey would round to green

// An axis has each row's height in `ys`, `ticks`, and `within(top, bottom)`, which says what a brush holds.
function numberAxis({ name, numbers }) {
  const { low, high } = rangeOf(numbers);
  const hasBlanks = numbers.some(Number.isNaN);
  const floor = BOTTOM - (hasBlanks ? BLANK_ROOM : 0);
  const heightOf = (value) => floor - (floor - TOP) * clamp((value - low) / (high - low), 0, 1);
  const valueAt = (y) => low + ((floor - y) / (floor - TOP)) * (high - low);
  const text = (value) => figure(value, high - low);
  const ys = numbers.map((value, row) => (Number.isNaN(value) ? BOTTOM - 10 * jitter(row) : heightOf(value)));
  const ticks = [
    { y: TOP, label: `${numbers.some((value) => value > high) ? "≥ " : ""}${text(high)}` },
    { y: (TOP + floor) / 2, label: text(low / 2 + high / 2) },
    { y: floor, label: `${numbers.some((value) => value < low) ? "≤ " : ""}${text(low)}` },
    ...(hasBlanks ? [{ y: BOTTOM - 5, label: BLANK }] : []),
  ];
  function within(top, bottom) {
    const takesBlanks = hasBlanks && bottom >= BOTTOM - 10;
    const ends = [bottom < floor && `from ${text(valueAt(bottom))}`, top > TOP && `up to ${text(valueAt(top))}`];
    const parts = [top <= floor && (ends.filter(Boolean).join(" ") || "any number"), takesBlanks && BLANK];
    const holds = (row) => (Number.isNaN(numbers[row]) ? takesBlanks : top <= ys[row] && ys[row] <= bottom);
    return { holds, text: `${name} is ${parts.filter(Boolean).join(" or ") || "nothing"}`, extent: [top, bottom] };
  }
  return { ys, ticks, bands: [{ top: TOP, bottom: floor }], within };
}

/** Each level has a band as tall as its share of the rows, over which its lines are spread. */
function levelAxis(column) {
  const { labels, counts, of } = levelsOf(column, MOST_LEVELS);
  const perRow = (BOTTOM - TOP - BAND_GAP * (labels.length - 1)) / column.codes.length;
  let top = TOP;
  const bands = counts.map((rows) => {
    const band = { top, bottom: top + rows * perRow };
    top = band.bottom + BAND_GAP;
    return band;
  });
  const ys = Float64Array.from(column.codes, (_, row) => bands[of(row)].top + jitter(row) * counts[of(row)] * perRow);
  function within(from, to) {
    const isIn = bands.map((band) => from <= band.bottom + BAND_GAP / 2 && band.top - BAND_GAP / 2 <= to);
    const text = describeLevel(column, labels.filter((_, i) => isIn[i]).join(" or "));
    const extent = [bands[isIn.indexOf(true)].top - 2, bands[isIn.lastIndexOf(true)].bottom + 2];
    return { holds: (row) => isIn[of(row)], text, extent };
  }
  return { ys, ticks: bands.map((band, i) => ({ y: (band.top + band.bottom) / 2, label: labels[i] })), bands, within };
}

function drawLines(pen, axes, rows, stroke) {
  pen.strokeStyle = stroke;
  pen.globalAlpha = clamp(INK / rows.length ** 0.7, 0.02, 0.8);
  for (const row of rows) {
    pen.beginPath();
    for (const { x, ys } of axes) pen.lineTo(x, ys[row]);
    if (axes.length === 1) pen.lineTo(axes[0].x - 40, axes[0].ys[row]);
    pen.stroke();
  }
}

export function createParallel({ selection, signal }) {
  const surface = createSurface("parallel", HEIGHT, signal);
  const brushes = new Map();

  function choose(axes) {
    const held = axes.filter(({ column }) => brushes.has(column.name)).map(({ column, within }) => within(...brushes.get(column.name)));
    const holds = (row) => held.length > 0 && held.every((brush) => brush.holds(row));
    selection.choose(holds, held.map((brush) => brush.text).join(" and "), brushes);
  }

  function drawAxis(axis, axes, spacing) {
    const { column, x, ticks, bands } = axis;
    const brush = svg("rect", { class: "brush", x: -9, width: 18, rx: 3 });
    function showBrush([top, bottom]) {
      brush.setAttribute("y", top);
      brush.setAttribute("height", bottom - top);
    }
    if (brushes.has(column.name)) showBrush(axis.within(...brushes.get(column.name)).extent);
    let start = null;
    const heightOf = (event) => event.clientY - grip.ownerSVGElement.getBoundingClientRect().top;
    const extent = (event) => ascending([start, heightOf(event)]).map((y) => clamp(y, TOP, BOTTOM));
    const grip = svg("rect", {
      class: "grip", x: -16, y: TOP - 10, width: 32, height: BOTTOM - TOP + 20,
      onpointerdown(event) {
        start = heightOf(event);
        grip.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => start !== null && showBrush(extent(event)),
      onpointerup(event) {
        if (start === null) return;
        const [top, bottom] = extent(event);
        if (bottom - top >= CLICK_PIXELS) brushes.set(column.name, [top, bottom]);
        else if (!brushes.delete(column.name)) brushes.set(column.name, [top - CLICK_PIXELS, bottom + CLICK_PIXELS]);
        choose(axes);
      },
    });
    return svg("g", { transform: `translate(${x} 0)`, "data-axis": column.name },
      fittedText(column.name, 0.8 * spacing, { class: "axis-title", y: 12 }),
      bands.map(({ top, bottom }) => svg("rect", { class: "band", x: -1.5, y: top, width: 3, height: Math.max(bottom - top, 2) })),
      brush, ticks.map(({ y, label }) => fittedText(label, spacing - 16, { class: "tick", x: 7, y })), grip);
  }

  function paint(columns, available) {
    if (selection.source !== brushes) brushes.clear();
    const spacing = Math.max(available / (columns.length + 0.25), LEAST_SPACING);
    const width = Math.floor(spacing * (columns.length + 0.25));
    const axes = columns.map((column, i) => ({
      column, x: Math.round(spacing * (i + 0.45)), ...(column.numbers ? numberAxis : levelAxis)(column),
    }));
    const [others, selected] = selection.split();
    const canvas = h("canvas", {
      width: width * devicePixelRatio, height: (BOTTOM + 10) * devicePixelRatio, style: { width: `${width}px` },
      role: "img", "aria-label": `Parallel coordinates of ${counted(selection.mask.length, "row")}, ${counted(selected.length, "row")} selected`,
    });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    drawLines(pen, axes, others, GREY);
    drawLines(pen, axes, selected, color("accent")());
    const { scrollLeft } = surface.element;
    replace(surface.element, canvas, svg("svg", { width, height: BOTTOM + 10 }, axes.map((axis) => drawAxis(axis, axes, spacing))));
    surface.element.scrollLeft = scrollLeft;
  }

  function draw(columns) {
    surface.show((width) => paint(columns, width));
    return "Drag along an axis, and along others to narrow it down. Click an axis to drop its brush.";
  }

  return { element: surface.element, draw };
}
