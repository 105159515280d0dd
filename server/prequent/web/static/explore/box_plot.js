// A column of numbers in each level of another column, for all rows and for the selected ones.
import { color } from "../components/chart.js";
import { counted, shorten } from "../lib/format.js";
import { ascending } from "../lib/numbers.js";
import { ALL, SELECTED, createBrushedChart, levelAxis } from "./brushed_chart.js";
import { describeLevel, figure, levelsOf, quantile } from "./scales.js";

const MOST_LEVELS = 12;
const WHISKER = 1.5;

function boxOf(values, x) {
  const sorted = Float64Array.from(values).sort();
  const [q1, median, q3] = [0.25, 0.5, 0.75].map((share) => quantile(sorted, share));
  const lowerfence = sorted.find((value) => value >= q1 - WHISKER * (q3 - q1));
  const upperfence = sorted.findLast((value) => value <= q3 + WHISKER * (q3 - q1));
  return { x, q1, median, q3, lowerfence, upperfence };
}

export function createBoxPlot(context) {
  const { selection } = context;
  const chart = createBrushedChart("Box plot", context);

  function draw([{ name, numbers }, by]) {
    const levels = levelsOf(by, MOST_LEVELS);
    const rows = numbers ? [...numbers.keys()].filter((row) => Number.isFinite(numbers[row])) : [];

    function trace(label, traceRows, shift, line, fillcolor) {
      const groups = [...Map.groupBy(traceRows, levels.of)].sort(([a], [b]) => a - b);
      const boxes = groups.map(([level, group]) => boxOf(group.map((row) => numbers[row]), level + shift));
      const fields = Object.keys(boxes[0] ?? {}).map((field) => [field, boxes.map((box) => box[field])]);
      return {
        type: "box", name: label, ...Object.fromEntries(fields), width: shift ? 0.3 : 0.5,
        line: { color: line, width: 1.5 }, fillcolor, boxpoints: false, hoverinfo: "y", yhoverformat: ".4~g",
      };
    }
    const shift = selection.count ? 0.18 : 0;
    const traces = [trace("all", rows, -shift, color("muted"), ALL)];
    if (shift) traces.push(trace("selected", rows.filter((row) => selection.mask[row]), shift, SELECTED, color("accent", 0.35)));

    function onBrush({ range }) {
      const [[left, right], [low, high]] = [ascending(range.x), ascending(range.y)];
      const isIn = (level) => left <= level + 0.3 && level - 0.3 <= right;
      const labels = levels.labels.filter((_, level) => isIn(level));
      const where = labels.length < levels.labels.length ? ` and ${describeLevel(by, labels.join(" or ") || "nothing")}` : "";
      selection.choose(
        (row) => isIn(levels.of(row)) && low <= numbers?.[row] && numbers[row] <= high,
        `${name} is from ${figure(low, high - low)} to ${figure(high, high - low)}${where}`);
    }
    function onClick(point) {
      const level = Math.round(point.x);
      selection.choose((row) => levels.of(row) === level, describeLevel(by, levels.labels[level]));
    }
    const xaxis = { ...levelAxis(by.name, levels.labels), range: [-0.6, levels.labels.length - 0.4] };
    chart.draw(traces, { xaxis, yaxis: { title: { text: shorten(name, 30) }, zeroline: false } }, { onBrush, onClick });
    const blanks = selection.mask.length - rows.length;
    return `Click a box, or drag over a range. Whiskers reach at most 1.5 box lengths.${
      blanks ? ` Left out: ${counted(blanks, "row")} with no number.` : ""}`;
  }

  return { element: chart.element, draw };
}
