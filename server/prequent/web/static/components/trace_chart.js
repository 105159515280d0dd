// GetTrace's reply: a measure along time or rows, against its usual range if it has one.
import { axisOf } from "../lib/axis.js";
import { counted, figure, percent } from "../lib/format.js";
import { color, markup } from "./chart.js";
import { createTimeChart } from "./time_chart.js";

const WIDE_RATIO = 100;

export const valueOf = ({ statistic }, value) => (statistic === "share" ? percent(value, value > 0 && value < 0.1 ? 1 : 0) : figure(value));
export const stepOf = (trace) => axisOf(trace).length(trace.step).replace(/^1 (?=\D+$)/, "");

/** "Share of rows in which status is failed" */
export function titleOf(trace) {
  const { statistic, subject } = trace;
  return { rows: `Rows per ${stepOf(trace)}`, share: `Share of rows in which ${subject}`, median: `Median ${subject}`, mean: `Mean ${subject}` }[statistic];
}

const isUnusual = ({ value, low, high }) => value > high || value < low;

function band(trace, axis) {
  const points = trace.points.filter((point) => "expected" in point);
  const x = points.flatMap(({ start }) => [axis.at(start), axis.at(start + trace.step)]);
  const line = (field, more) => ({ type: "scatter", mode: "lines", x, y: points.flatMap((point) => [point[field], point[field]]), hoverinfo: "skip", ...more });
  return points.length ? [
    line("low", { line: { width: 0 } }),
    line("high", { name: "Usual range", line: { width: 0 }, fill: "tonexty", fillcolor: color("line", 0.35) }),
    line("expected", { name: "Expected", line: { width: 1, dash: "dot", color: color("muted") } }),
  ] : [];
}

function observed(trace, axis) {
  const { points, step } = trace;
  const hasBand = points.some((point) => "expected" in point);
  const describe = (point) => [
    "value" in point && valueOf(trace, point.value),
    trace.statistic !== "rows" && `of ${counted(point.count, "row")}`,
    "low" in point && `(usually ${valueOf(trace, point.low)} to ${valueOf(trace, point.high)})`,
  ].filter(Boolean).join(" ");
  return {
    type: "scatter", name: "Observed", mode: hasBand || points.length < 30 ? "lines+markers" : "lines", cliponaxis: !hasBand,
    x: points.map(({ start }) => axis.at(start + step / 2)), y: points.map(({ value }) => value ?? null),
    line: { color: color("accent"), width: 2 },
    marker: { size: points.map((point) => (isUnusual(point) ? 6 : 3)), color: points.map((point) => color(isUnusual(point) ? "bad" : "accent")), opacity: 1, line: { width: 0 } },
    ...(trace.statistic === "rows" && !hasBand && { fill: "tozeroy", fillcolor: color("accent", 0.12) }),
    text: points.map(describe), hovertemplate: markup`%{text}<extra></extra>`,
  };
}

/** `draw(trace, { span, ...layout })`. The span is by default that of the points. */
export function createTraceChart(options) {
  const chart = createTimeChart(options);

  function draw(trace, { span, ...layout } = {}) {
    const [axis, { points, step, statistic }] = [axisOf(trace), trace];
    span ??= points.length ? [points[0].start, points.at(-1).start + step] : [trace.streamStart, trace.streamEnd];
    const isFromZero = statistic === "rows" || statistic === "share";
    // Or a hundredfold rise would flatten the usual range to a line.
    const values = points.flatMap(({ value, low }) => [value, low]).filter(Number.isFinite);
    const isWide = !isFromZero && Math.min(...values) > 0 && Math.max(...values) > WIDE_RATIO * Math.min(...values) && points.some(({ low }) => low);
    return chart.draw(axis, span, [...band(trace, axis), observed(trace, axis)], {
      ...layout,
      yaxis: {
        type: isWide ? "log" : "linear", rangemode: isFromZero ? "tozero" : "normal", zeroline: false,
        dtick: isWide ? 1 : undefined, tickformat: statistic === "share" ? ".3~%" : undefined,
      },
    });
  }

  return { element: chart.element, draw };
}
