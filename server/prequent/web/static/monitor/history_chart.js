// A monitor's history over the rows, with alerts marked where their changes began.
import { h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { color, createChart, markup } from "../components/chart.js";
import { headline } from "./incidents.js";

const MOST_SPANS = 64;
const MOST_RULES = 30;
const MOST_MARKS = 500;
const WINDOWS = [1e6, 1e5, 1e4];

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
  const x = ends.map((point) => Number(point.rows));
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
  [line(name, points.map((point) => Number(point.rows)), points.map((point) => point.monitor[field]), { color: color("accent"), width: 2 })];

const MEASURES = {
  score: { title: "Mean log-score", traces: meanScores },
  evidence: { title: "Evidence of change", traces: running("Evidence", "evidence") },
  z: { title: "Standardised score, z", traces: running("z", "z") },
};

function marks(alerts) {
  return {
    type: "scatter", mode: "markers", name: "Change", yaxis: "y2", cliponaxis: false,
    x: alerts.map((alert) => Number(alert.changedAt)), y: alerts.map(() => 1),
    text: alerts.map(headline), customdata: alerts.map((alert) => Number(alert.id)),
    hovertemplate: markup`%{text}<extra></extra>`,
    marker: { symbol: "triangle-down", size: 11, color: color("bad") },
  };
}

/** `tools` picks how many recent rows to show, once there are enough to choose from. */
export function createHistoryChart({ label, height, signal, onAlertClick }) {
  const chart = createChart({ label, height, signal });
  const tools = h("select", { "aria-label": `Rows in ${label}`, hidden: true, onchange: draw });
  let [latest, drawn] = [null, null];
  chart.on("plotly_click", ({ points }) => {
    const id = points.find((point) => point.customdata)?.customdata;
    if (id) onAlertClick(id);
  });

  function draw() {
    const { history, alerts, measure, alertEvidence } = latest;
    const rows = Number(history.points.at(-1).rows);
    const [windows, chosen] = [WINDOWS.filter((size) => 2 * size <= rows), tools.value];
    redraw(tools, windows, () => [h("option", { value: "" }, "All rows"),
      windows.map((size) => h("option", { value: size, selected: String(size) === chosen }, `Last ${count(size)}`))]);
    tools.hidden = !windows.length;
    const first = tools.value ? rows - tools.value : 0;
    const points = history.points.filter((point) => point.rows >= first);
    const marked = alerts.filter((alert) => alert.changedAt >= first).slice(-MOST_MARKS);
    const signature = JSON.stringify([points.at(-1), first, measure, marked.map((alert) => [alert.id, alert.revision])]);
    if (signature === drawn) return;
    drawn = signature;

    const dotted = { color: color("bad", 0.6), width: 1, dash: "dot" };
    const shapes = (marked.length > MOST_RULES ? [] : marked).map(({ changedAt }) =>
      ({ type: "line", x0: Number(changedAt), x1: Number(changedAt), yref: "paper", y0: 0, y1: 0.96, line: dotted }));
    if (measure === "evidence") {
      const label = { text: "Alert level", textposition: "start", yanchor: "top", font: { size: 11 } };
      shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: alertEvidence, y1: alertEvidence, line: dotted, label });
    }
    const { title, traces } = MEASURES[measure];
    chart.draw([...traces(points), marks(marked)], {
      shapes, showlegend: measure === "score", hovermode: "closest", uirevision: `${measure} ${tools.value}`,
      xaxis: { title: { text: "Row" }, showgrid: false, zeroline: false, exponentformat: "SI", hoverformat: ",d" },
      yaxis: { title: { text: title }, fixedrange: true, zeroline: measure === "z" },
      yaxis2: { overlaying: "y", range: [0, 1.04], visible: false, fixedrange: true },
    });
  }

  function update(given) {
    latest = { measure: "score", ...given };
    draw();
  }

  return { element: chart.element, tools, update };
}
