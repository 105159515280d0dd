// The stream over time: how many rows came, and how surprising they were, in one range.
import { h } from "../lib/dom.js";
import { createLatest } from "../lib/latest.js";
import { card } from "../components/parts.js";
import { createTraceChart, titleOf } from "../components/trace_chart.js";
import { createHistoryChart } from "./history_chart.js";
import { boundsOf } from "./live.js";

// The rows over time take longer to read than the rest, and move slowly.
const REST_MS = 15_000;

export function createTimeline({ source, signal, onAlertClick }) {
  const scores = createHistoryChart({ label: "the log-score", height: 220, signal, onAlertClick, onRange });
  const volume = createTraceChart({ label: "The number of rows over time", height: 150, signal, onPick: scores.pick });
  const title = h("h3");
  const rows = h("div", { class: "stack tight volume", hidden: true }, title, volume.element);
  const element = card({ title: "Over time", tools: scores.tools }, h("div", { class: "stack tight" },
    rows, h("h3", null, "Log-score ", h("span", { class: "muted small hint" }, "Higher is more surprising")), scores.element));
  const latest = createLatest(signal);
  let [timer, readAt] = [null, -Infinity];
  signal.addEventListener("abort", () => clearTimeout(timer));

  function onRange(axis, stream, span, isPicked) {
    clearTimeout(timer);
    if (!axis.isTimed) return (rows.hidden = true);
    const bounds = boundsOf({ isTimed: true, streamStart: stream[0], streamEnd: stream[1] }, span);
    const read = () => latest.run((stop) => source.trace({ ...bounds }, stop), (trace) => {
      readAt = performance.now();
      rows.hidden = !trace.isTimed;
      title.textContent = trace.points.length ? titleOf(trace) : trace.notes[0] ?? "No rows came in this range.";
      if (trace.isTimed) volume.draw({ ...trace, utcOffsetSeconds: axis.offset }, { span });
      if (trace.isTimed && trace.streamStart < stream[0]) scores.beginAt(trace.streamStart);
    }, () => (rows.hidden = true));
    timer = setTimeout(read, isPicked ? 0 : readAt + REST_MS - performance.now());
  }

  return { element, update: scores.update };
}
