// One column's distribution: each bar's share of the selected rows, and of those they are drawn against.
import { markup } from "../components/chart.js";
import { nameOfInterval } from "../lib/bins.js";
import { shorten } from "../lib/format.js";
import { ascending, clamp } from "../lib/numbers.js";
import { ALL, SELECTED, createBrushedChart, levelAxis } from "./brushed_chart.js";
import { clockEdges, clockLabels } from "./clock.js";
import { describeValues } from "./conditions.js";
import { BLANK, edgesOf, figure, levelsOf, rangeOf } from "./scales.js";

const BARS = 30;
const MOST_LEVELS = 24;
const FEW_NUMBERS = 12;
const TIME_TICKS = 6;

// Bars have `labels`, `places`, `widths`, an `axis`, `of(row)`, and `valuesOf(bars)` for a condition.
function levelBars(column) {
  const { labels, values, of } = levelsOf(column, MOST_LEVELS);
  return {
    labels, of, widths: labels.map(() => 0.8), places: [...labels.keys()], axis: levelAxis(column.title, labels),
    valuesOf: (bars) => bars.flatMap((bar) => values[bar]),
  };
}

/** The column with a state for each of its numbers, if they are few. */
function byValue(column) {
  const distinct = ascending([...new Set(column.numbers)].filter((value) => !Number.isNaN(value)));
  if (column.isTime || distinct.length > FEW_NUMBERS) return null;
  return { ...column, labels: null, states: distinct.map(String), codes: Int16Array.from(column.numbers, (value) => distinct.indexOf(value)) };
}

function onTwoLines(label) {
  const [day, time] = label.split(" ");
  return time ? markup`${time}<br>${day}` : day;
}

/** The end bars take in any tail beyond them, and blanks stand apart on the right. */
function numberBars(column) {
  const { numbers, isTime } = column;
  const [range, isWhole] = [rangeOf(numbers, isTime && 1), !isTime && numbers.every((value) => !(value % 1))];
  const edges = isTime ? clockEdges(range.low, range.high, BARS) : edgesOf(range, BARS, isWhole);
  const [last, step] = [edges.length - 2, edges[1] - edges[0]];
  const lows = edges.slice(0, -1).with(0, numbers.some((value) => value < edges[0]) ? -Infinity : edges[0]);
  const highs = edges.slice(1).with(last, numbers.some((value) => value >= edges.at(-1)) ? Infinity : edges.at(-1));
  const nameOf = (first, end) => nameOfInterval({ low: lows[first], high: highs[end] - (isWhole ? 1 : 0), hasHigh: isWhole });
  function valuesOf(bars) {
    const valueBars = bars.filter((bar) => bar <= last);
    return [...(valueBars.length ? [nameOf(valueBars[0], valueBars.at(-1))] : []), ...(valueBars.length < bars.length ? [""] : [])];
  }
  // A bar of whole numbers is centred on those that it holds.
  const places = lows.map((_, bar) => (edges[bar] + edges[bar + 1] - (isWhole ? 1 : 0)) / 2);
  const widths = lows.map((_, bar) => 0.92 * (edges[bar + 1] - edges[bar]));
  const ticks = isTime
    ? clockEdges(edges[0], edges.at(-1), TIME_TICKS).filter((tick) => edges[0] <= tick && tick <= edges.at(-1))
    : edges.filter((edge, i) => Math.round(edge / step) % 5 === 0 && i < last);
  const ticktext = isTime ? clockLabels(ticks).map(onTwoLines) : ticks.map((tick) => figure(tick, step));
  const axis = { title: { text: shorten(column.title, 40) }, showgrid: false, zeroline: false };
  if (isTime) Object.assign(axis, { tickvals: ticks, ticktext, range: [edges[0] - step / 2, edges.at(-1) + step / 2], ticklabeloverflow: "allow" });
  if (numbers.some(Number.isNaN)) {
    places.push(edges.at(-1) + 3.5 * step);
    widths.push(widths[0]);
    Object.assign(axis, { range: [edges[0] - step, places.at(-1) + 3 * step], tickvals: [...ticks, places.at(-1)], ticktext: [...ticktext, BLANK] });
  }
  const labels = places.map((_, bar) => describeValues(column, valuesOf([bar])));
  const of = (row) => (Number.isNaN(numbers[row]) ? last + 1 : clamp(edges.findLastIndex((edge) => edge <= numbers[row]), 0, last));
  return { labels, of, widths, places, axis, valuesOf, hasTails: lows[0] === -Infinity || highs[last] === Infinity };
}

export function createHistogram(context) {
  const { selection } = context;
  const chart = createBrushedChart("Histogram", context);

  function draw([column]) {
    const levels = column.numbers ? byValue(column) : column;
    const bars = levels ? levelBars(levels) : numberBars(column);
    const [tally, { names }] = [selection.tally(bars.labels.length, bars.of), selection];
    const trace = (part, total, width, color) => ({
      type: "bar", name: names[part], x: bars.places, y: tally.map((bar) => bar[part] / (total || 1)),
      width: bars.widths.map((whole) => width * whole), marker: { color },
      customdata: tally.map((bar, i) => [bars.labels[i], bar.base, bar.selected]),
      hovertemplate: selection.count
        ? markup`%{customdata[0]}<br>${names.base}: %{customdata[1]:,}, ${names.selected}: %{customdata[2]:,}<extra></extra>`
        : markup`%{customdata[0]}<br>%{customdata[1]:,} rows<extra></extra>`,
    });
    const traces = [trace("base", selection.baseCount, 1, ALL)];
    if (selection.count) traces.push(trace("selected", selection.count, 0.55, SELECTED));

    function choose(chosen) {
      if (chosen.length) selection.choose([column.name, bars.valuesOf(chosen)]);
      else draw([column]);
    }
    function onBrush({ range }) {
      const [low, high] = ascending(range.x);
      choose([...bars.places.keys()].filter((bar) => low < bars.places[bar] + bars.widths[bar] / 2 && bars.places[bar] - bars.widths[bar] / 2 < high));
    }
    const title = selection.count ? `Share of ${names.base}, and of ${names.selected}` : "Share of rows";
    const yaxis = { title: { text: title }, tickformat: "~%", rangemode: "tozero" };
    chart.draw(traces, { barmode: "overlay", selectdirection: "h", xaxis: bars.axis, yaxis }, {
      onBrush, onClick: (point) => choose([point.pointIndex]),
    });
    return `Click a bar, or drag across several.${bars.hasTails ? " The end bars hold the far tails." : ""}`;
  }

  return { element: chart.element, draw };
}
