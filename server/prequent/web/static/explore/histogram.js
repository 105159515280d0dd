// One column's distribution: each bar's share of all rows, and of the selected ones.
import { markup } from "../components/chart.js";
import { shorten } from "../lib/format.js";
import { ascending, clamp } from "../lib/numbers.js";
import { ALL, SELECTED, createBrushedChart, levelAxis } from "./brushed_chart.js";
import { BLANK, describeLevel, edgesOf, figure, levelsOf } from "./scales.js";

const BARS = 30;
const MOST_LEVELS = 24;

function levelBars(column) {
  const { labels, of } = levelsOf(column, MOST_LEVELS);
  return {
    labels, of, width: 0.8, places: [...labels.keys()], axis: levelAxis(column.name, labels),
    describe: (bars) => describeLevel(column, bars.map((bar) => labels[bar]).join(" or ")),
  };
}

/** The end bars take in any tail beyond them, and blanks stand apart on the right. */
function numberBars({ name, numbers }) {
  const edges = edgesOf(numbers, BARS);
  const [last, step] = [edges.length - 2, edges[1] - edges[0]];
  const lows = edges.slice(0, -1).with(0, numbers.some((value) => value < edges[0]) ? null : edges[0]);
  const highs = edges.slice(1).with(last, numbers.some((value) => value >= edges.at(-1)) ? null : edges.at(-1));
  const span = (low, high) =>
    [low !== null && `from ${figure(low, step)}`, high !== null && `under ${figure(high, step)}`].filter(Boolean).join(" to ");
  const labels = lows.map((low, bar) => span(low, highs[bar]));
  const places = lows.map((_, bar) => edges[bar] + step / 2);
  const axis = { title: { text: shorten(name, 40) }, showgrid: false, zeroline: false };
  if (numbers.some(Number.isNaN)) {
    labels.push(BLANK);
    places.push(edges.at(-1) + 3.5 * step);
    const ticks = edges.filter((edge, i) => Math.round(edge / step) % 5 === 0 && i < last);
    const range = [edges[0] - step / 2, places.at(-1) + 3 * step];
    Object.assign(axis, { range, tickvals: [...ticks, places.at(-1)], ticktext: [...ticks.map((tick) => figure(tick, step)), BLANK] });
  }
  const barOf = (value) => clamp(edges.findLastIndex((edge) => edge <= value), 0, last);
  function describe(bars) {
    const valueBars = bars.filter((bar) => bar <= last);
    const parts = [valueBars.length && span(lows[valueBars[0]], highs[valueBars.at(-1)]), valueBars.length < bars.length && BLANK];
    return `${name} is ${parts.filter(Boolean).join(" or ") || "any number"}`;
  }
  const of = (row) => (Number.isNaN(numbers[row]) ? last + 1 : barOf(numbers[row]));
  return { labels, of, width: 0.92 * step, places, axis, describe, hasTails: lows[0] === null || highs[last] === null };
}

export function createHistogram(context) {
  const { selection } = context;
  const chart = createBrushedChart("Histogram", context);

  function draw([column]) {
    const bars = column.numbers ? numberBars(column) : levelBars(column);
    const tally = selection.tally(bars.labels.length, bars.of);
    const trace = (name, total, width, color) => ({
      type: "bar", name, x: bars.places, y: tally.map((bar) => bar[name] / total), width, marker: { color },
      customdata: tally.map((bar, i) => [bars.labels[i], bar.all, bar.selected]),
      hovertemplate: selection.count
        ? markup`%{customdata[0]}<br>%{customdata[1]:,} rows, %{customdata[2]:,} selected<extra></extra>`
        : markup`%{customdata[0]}<br>%{customdata[1]:,} rows<extra></extra>`,
    });
    const traces = [trace("all", selection.mask.length, bars.width, ALL)];
    if (selection.count) traces.push(trace("selected", selection.count, 0.55 * bars.width, SELECTED));

    function choose(chosen) {
      if (chosen.length) selection.choose((row) => chosen.includes(bars.of(row)), bars.describe(chosen));
      else draw([column]);
    }
    function onBrush({ range }) {
      const [low, high] = ascending(range.x);
      choose([...bars.places.keys()].filter((bar) => low < bars.places[bar] + bars.width / 2 && bars.places[bar] - bars.width / 2 < high));
    }
    const yaxis = { title: { text: selection.count ? "Share of all, and of selected" : "Share of rows" }, tickformat: "~%", rangemode: "tozero" };
    chart.draw(traces, { barmode: "overlay", selectdirection: "h", xaxis: bars.axis, yaxis }, {
      onBrush, onClick: (point) => choose([point.pointIndex]),
    });
    return `Click a bar, or drag across several.${bars.hasTails ? " The end bars hold the far tails." : ""}`;
  }

  return { element: chart.element, draw };
}
