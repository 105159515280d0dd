// A column of numbers in each level of another column, for the selected rows and those they are drawn against.
import { color, markup } from "../components/chart.js";
import { nameOfInterval } from "../lib/bins.js";
import { counted, shorten } from "../lib/format.js";
import { ascending, sum } from "../lib/numbers.js";
import { ALL, SELECTED, createBrushedChart, levelAxis } from "./brushed_chart.js";
import { figure, levelsOf, quantile, rounded } from "./scales.js";

const MOST_LEVELS = 12;
const WHISKER = 1.5;
const MOST_DOTS = 60;
const MOST_TICKS = 7;
/** Outliers may make the axis so many times as long as the whiskers need, before it turns logarithmic. */
const MOST_STRETCH = 6;
const FIELDS = ["q1", "median", "q3", "lowerfence", "upperfence"];

/** Up to `most` of a list's items, evenly spread, with both of its ends. */
const thinned = (items, most) => (items.length <= most ? items : Array.from({ length: most }, (_, i) => items[Math.round((i * (items.length - 1)) / (most - 1))]));

function boxOf(values, x) {
  const sorted = Float64Array.from(values).sort();
  const [q1, median, q3] = [0.25, 0.5, 0.75].map((share) => quantile(sorted, share));
  const lowerfence = sorted.find((value) => value >= q1 - WHISKER * (q3 - q1));
  const upperfence = sorted.findLast((value) => value <= q3 + WHISKER * (q3 - q1));
  const beyond = sorted.filter((value) => value < lowerfence || value > upperfence);
  const dots = thinned([...new Set(beyond)], MOST_DOTS);
  return { x, q1, median, q3, lowerfence, upperfence, dots, rows: sorted.length, outliers: beyond.length, mean: sum(sorted) / sorted.length };
}

/** Gives `to(value)` and `from(place)`, and the axis's `ticks`. Far outliers would press the boxes flat. */
function scaleFor(boxes) {
  const ends = ascending(boxes.flatMap((box) => [box.lowerfence, box.upperfence]));
  const all = ascending([...ends, ...boxes.flatMap((box) => box.dots)]);
  const sizes = ascending(all.map(Math.abs).filter(Boolean));
  const isStretched = all.at(-1) - all[0] > MOST_STRETCH * (ends.at(-1) - ends[0]);
  if (!isStretched || !(sizes.at(-1) > 30 * sizes[0])) return { to: (value) => value, from: (place) => place, ticks: null };
  const unit = 10 ** Math.floor(Math.log10(Math.max(sizes[0], sizes.at(-1) / 1e9)));
  const powers = Array.from({ length: Math.ceil(Math.log10(sizes.at(-1) / unit)) + 1 }, (_, i) => Number((unit * 10 ** i).toPrecision(1)));
  const marks = [...powers.map((power) => -power).reverse(), 0, ...powers].filter((mark) => mark >= Math.min(all[0], 0) && mark <= Math.max(all.at(-1), 0));
  return { to: (value) => Math.asinh(value / unit), from: (place) => unit * Math.sinh(place), ticks: thinned(marks, 2 * MOST_TICKS) };
}

function tracesOf({ name, boxes, line, fill }, width, { to }) {
  const fields = FIELDS.map((field) => [field, boxes.map((box) => to(box[field]))]);
  const dots = boxes.flatMap((box) => box.dots.map((value) => [box.x, value]));
  const points = { type: "scatter", mode: "markers" };
  return [
    { type: "box", name, x: boxes.map((box) => box.x), ...Object.fromEntries(fields), width, line: { color: line, width: 1.5 }, fillcolor: fill, boxpoints: false, hoverinfo: "none" },
    {
      ...points, name: `${name} outliers`, x: dots.map(([x]) => x), y: dots.map(([, value]) => to(value)), customdata: dots.map(([, value]) => value),
      marker: { color: line, size: 4, opacity: 0.6 }, hovertemplate: markup`%{customdata}<extra></extra>`,
    },
    {
      ...points, name: `${name} means`, x: boxes.map((box) => box.x), y: boxes.map((box) => to(box.mean)),
      marker: { symbol: "diamond", size: 9, color: color("surface"), line: { color: line, width: 2 } },
      customdata: boxes.map((box) => [box.rows, box.outliers, ...[box.mean, box.median, box.q1, box.q3].map((value) => figure(value, box.q3 - box.q1))]),
      hovertemplate: markup`${name}: %{customdata[0]:,} rows, %{customdata[1]:,} beyond the whiskers<br>mean %{customdata[2]}, median %{customdata[3]}<br>middle half %{customdata[4]} to %{customdata[5]}<extra></extra>`,
    },
  ];
}

export function createBoxPlot(context) {
  const { selection } = context;
  const chart = createBrushedChart("Box plot", context);

  function draw([{ name, title, numbers }, by]) {
    const levels = levelsOf(by, MOST_LEVELS);
    const rows = [...numbers.keys()].filter((row) => Number.isFinite(numbers[row]));
    const boxesOf = (mask, shift) => [...Map.groupBy(rows.filter((row) => mask[row]), levels.of)].sort(([a], [b]) => a - b)
      .map(([level, group]) => boxOf(group.map((row) => numbers[row]), level + shift));
    const shift = selection.count ? 0.18 : 0;
    const parts = [{ name: selection.names.base, boxes: boxesOf(selection.baseMask, -shift), line: color("muted"), fill: ALL }];
    if (shift) parts.push({ name: selection.names.selected, boxes: boxesOf(selection.mask, shift), line: SELECTED, fill: color("accent", 0.35) });
    const boxes = parts.flatMap((part) => part.boxes);
    const scale = scaleFor(boxes);

    function onBrush({ range }) {
      const [[left, right], ends] = [ascending(range.x), ascending(range.y).map(scale.from)];
      const [low, high] = ends.map((end) => rounded(end, Math.min(ends[1] - ends[0], scale.ticks ? Math.abs(end) : Infinity)));
      const values = levels.values.filter((_, level) => left <= level + 0.3 && level - 0.3 <= right);
      if (!values.length) return draw([{ name, title, numbers }, by]);
      selection.choose([name, [nameOfInterval({ low, high })]], ...(values.length < levels.values.length ? [[by.name, values.flat()]] : []));
    }
    const onClick = (point) => selection.choose([by.name, levels.values[Math.round(point.x)]]);
    const xaxis = { ...levelAxis(by.title, levels.labels), range: [-0.6, levels.labels.length - 0.4] };
    const ticks = scale.ticks && { tickvals: scale.ticks.map(scale.to), ticktext: scale.ticks.map((tick) => figure(tick)) };
    const yaxis = { title: { text: `${shorten(title, 26)}${ticks ? " (log scale)" : ""}` }, zeroline: false, ...ticks };
    chart.draw(parts.flatMap((part) => tracesOf(part, shift ? 0.3 : 0.5, scale)), { xaxis, yaxis }, { onBrush, onClick });
    const blanks = numbers.length - rows.length;
    return [
      "Click a box, or drag over a range. A diamond is a mean, and dots lie over 1.5 box lengths out.",
      boxes.some((box) => box.q1 === box.q3 && box.rows > 1) && "A flat box means that half or more of its rows have that one value.",
      blanks > 0 && `Left out: ${counted(blanks, "row")} with no number.`,
    ].filter(Boolean).join(" ");
  }

  return { element: chart.element, draw };
}
