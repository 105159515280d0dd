// A monitor's history over time or rows, with alerts marked where their changes began.
import { axisOf, secondsOf } from "../lib/axis.js";
import { color, markup } from "../components/chart.js";
import { createRangePicker } from "../components/range_picker.js";
import { createTimeChart } from "../components/time_chart.js";
import { headline } from "./incidents.js";

const MOST_SPANS = 64;
const MOST_RULES = 30;
const MOST_MARKS = 500;
const MOST_DISORDER = 0.3;

const line = (name, x, y, style) =>
  ({ type: "scatter", mode: "lines", name, x, y, line: style, hovertemplate: markup`${name}: %{y:.3f}<extra></extra>` });

/** The history holds running sums, so a span's mean is a difference. Short spans are joined. */
function meanScores(points) {
  const least = (points.at(-1).rows - points[0].rows) / MOST_SPANS;
  const ends = [points[0]];
  for (const point of points) {
    if (point.monitor.rows - ends.at(-1).monitor.rows > 0 && point.rows - ends.at(-1).rows >= least) ends.push(point);
  }
  // A short span at the end would be mostly noise, so the last whole one takes it in.
  if (ends.length > 1) ends[ends.length - 1] = points.at(-1);
  if (ends.length > 2 && ends.at(-1).rows - ends.at(-2).rows < (ends.at(-2).rows - ends.at(-3).rows) / 2) ends.splice(-2, 1);
  const x = ends.map((point) => point.x);
  const means = (field) => ends.map((_, index) => {
    const [from, to] = [ends[Math.max(index - 1, 0)].monitor, ends[Math.max(index, 1)]?.monitor];
    return to ? (to[field] - from[field]) / (to.rows - from.rows) : null;
  });
  return [
    line("Expected", x, means("expected"), { color: color("line"), width: 1.5, shape: "vh" }),
    line("Observed", x, means("score"), { color: color("accent"), width: 2, shape: "vh" }),
  ];
}

const running = (name, field) => (points) =>
  [line(name, points.map((point) => point.x), points.map((point) => point.monitor[field]), { color: color("accent"), width: 2 })];

const MEASURES = {
  score: { title: "Mean log-score", traces: meanScores },
  evidence: { title: "Evidence of change", traces: running("Evidence", "evidence") },
  z: { title: "Standardised score, z", traces: running("z", "z") },
};

function marks(alerts, axis) {
  return {
    type: "scatter", mode: "markers", name: "Change", yaxis: "y2", cliponaxis: false,
    x: alerts.map((alert) => axis.at(alert.place)), y: alerts.map(() => 1),
    text: alerts.map(headline), customdata: alerts.map((alert) => Number(alert.id)),
    hovertemplate: markup`%{text}<extra></extra>`,
    marker: { symbol: "triangle-down", size: 11, color: color("bad") },
  };
}

/** Time, if the rows follow it. Each point gets its `place`, and one that came late stays in its turn. */
function alongAxis(points) {
  const timed = points.filter((point) => point.time).map((point) => ({ ...point, place: secondsOf(point.time) }));
  const backward = timed.filter(({ place }, index) => index > 0 && place < timed[index - 1].place).length;
  if (timed.length < points.length / 2 || backward > MOST_DISORDER * timed.length || !(timed.at(-1).place > timed[0].place)) {
    return [axisOf({ isTimed: false }), points.map((point) => ({ ...point, place: Number(point.rows) }))];
  }
  // From the end, so that a stray date in the future does not carry the rest with it.
  for (let index = timed.length - 2; index >= 0; index--) timed[index].place = Math.min(timed[index].place, timed[index + 1].place);
  return [axisOf({ isTimed: true, utcOffsetSeconds: timed.at(-1).utcOffsetSeconds }), timed];
}

/**
 * `tools` picks the range, as do a drag and `pick(span)`. `onRange` is told the axis, the whole
 * stream, the range, and whether someone has just picked it. `beginAt` takes the stream's first time.
 */
export function createHistoryChart({ label, height, signal, onAlertClick, onRange }) {
  const picker = createRangePicker(`Range of ${label}`, () => draw(true));
  const chart = createTimeChart({ label, height, signal, onPick: picker.pick });
  let [latest, drawn, firstTime] = [null, null, Infinity];
  chart.on("plotly_click", ({ points }) => {
    const id = points.find((point) => point.customdata)?.customdata;
    if (id) onAlertClick(id);
  });

  function draw(isPicked = false) {
    const { history, alerts, measure, alertEvidence } = latest;
    const [axis, all] = alongAxis(history.points);
    const placed = alerts.filter((alert) => !axis.isTimed || alert.changedTime)
      .map((alert) => ({ ...alert, place: axis.isTimed ? secondsOf(alert.changedTime) : Number(alert.changedAt) }));
    // The history begins after the warm-up, whose rows belong to the stream too.
    const start = axis.isTimed ? Math.min(firstTime, all[0].place) : 0;
    const stream = [placed.reduce((first, { place }) => Math.min(first, place), start), all.at(-1).place];
    const span = picker.update(axis, stream);
    // One more point on each side takes the line to the chart's edges.
    const points = all.filter((_, index) => (all[index + 1]?.place ?? Infinity) > span[0] && (all[index - 1]?.place ?? -Infinity) < span[1])
      .map((point) => ({ ...point, x: axis.at(point.place) }));
    const marked = placed.filter(({ place }) => place >= span[0] && place <= span[1]).slice(-MOST_MARKS);
    const signature = JSON.stringify([all.at(-1), span, measure, marked.map((alert) => [alert.id, alert.revision])]);
    if (signature === drawn) return;
    drawn = signature;
    onRange?.(axis, stream, span, isPicked);

    const dotted = { color: color("bad", 0.6), width: 1, dash: "dot" };
    const shapes = (marked.length > MOST_RULES ? [] : marked).map(({ place }) =>
      ({ type: "line", x0: axis.at(place), x1: axis.at(place), yref: "paper", y0: 0, y1: 0.96, line: dotted }));
    if (measure === "evidence") {
      const label = { text: "Alert level", textposition: "start", yanchor: "top", font: { size: 11 } };
      shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: alertEvidence, y1: alertEvidence, line: dotted, label });
    }
    const { title, traces } = MEASURES[measure];
    chart.draw(axis, span, [...traces(points), marks(marked, axis)], {
      shapes, showlegend: measure === "score", hovermode: "closest",
      yaxis: { title: { text: title }, zeroline: measure === "z" },
      yaxis2: { overlaying: "y", range: [0, 1.04], visible: false, fixedrange: true },
    });
  }

  function update(given) {
    latest = { measure: "score", ...given };
    draw();
  }

  function beginAt(time) {
    firstTime = time;
    draw(true);
  }

  return { element: chart.element, tools: picker.element, pick: picker.pick, update, beginAt };
}
