// An alert's measure over time against its usual range, with its onset and recovery marked.
import { h, redraw } from "../lib/dom.js";
import { color } from "../components/chart.js";
import { legend, notice } from "../components/parts.js";
import { shade } from "../components/time_chart.js";
import { createTraceChart, stepOf, titleOf } from "../components/trace_chart.js";
import { placesOf, whomOf } from "./verdict.js";

const BASES = {
  level: "The usual range is that of the rows before it began.",
  days: "The usual range follows the same hours of earlier days.",
  weeks: "The usual range follows the same hours of earlier weeks.",
};
const KEY = [{ label: "Observed", fill: "var(--accent)" }, { label: "Usual range", fill: "color-mix(in srgb, var(--line) 35%, transparent)" }, { label: "Outside it", fill: "var(--bad)" }];

function marks(alert, trace) {
  const { axis, onset, end } = placesOf(alert, trace.isTimed);
  const [first, last] = [trace.points[0].start, trace.points.at(-1).start + trace.step];
  const inSight = [[onset, "Began", "bad", "right"], [end, "Recovered", "good", "left"]]
    .filter(([place]) => place !== null && place >= first && place <= last);
  const until = end ?? (alert.state === "open" ? last : onset);
  // The labels lean away from each other, unless that would take one off the chart.
  const anchor = (place, side) => ((place - first) / (last - first) > 0.85 ? "right" : (place - first) / (last - first) < 0.1 ? "left" : side);
  const isCrowded = inSight.length > 1 && anchor(onset, "right") === anchor(end, "left");
  return {
    margin: { l: 8, r: 12, t: isCrowded ? 34 : 20, b: 8 },
    shapes: [
      shade(axis, [Math.max(onset, first), Math.max(Math.min(until, last), first)], "bad"),
      ...inSight.map(([place, , tone]) => ({ type: "line", x0: axis.at(place), x1: axis.at(place), yref: "paper", y0: 0, y1: 1, line: { color: color(tone), width: 1.5 } })),
    ],
    annotations: inSight.map(([place, text, tone, side], index) => ({
      x: axis.at(place), yref: "paper", y: 1, yanchor: "bottom", yshift: isCrowded ? 14 * index : 0, xanchor: anchor(place, side),
      text, showarrow: false, font: { color: color(tone) },
    })),
  };
}

/** `tools` go beside its title. `update` takes a trace, or the reason that there is none. */
export function createCourse(tools, signal) {
  const chart = createTraceChart({ label: "The measure over time, against its usual range", signal });
  const [title, caption, message] = [h("h2", null, "Over time"), h("p", { class: "muted small" }), h("div", { class: "small", hidden: true })];
  const key = legend(KEY);
  const body = h("div", { class: "stack tight" }, chart.element, key, caption);
  const element = h("section", { class: "card stack tight course", "aria-label": "Over time" }, h("div", { class: "heading" }, title, tools), message, body);
  let drawn = null;

  function update(alert, trace, refusal) {
    const notes = trace?.notes ?? [refusal];
    redraw(message, notes, () => notice(notes.join(" "), trace?.points.length ? "warn" : ""));
    [message.hidden, body.hidden] = [!notes.length, !trace?.points.length];
    const signature = JSON.stringify([alert.revision, alert.state, trace]);
    if (body.hidden || signature === drawn) return;
    drawn = signature;
    // The alert's own rows are named above it already.
    title.textContent = `${titleOf(trace)}${trace.among === whomOf(alert) && (trace.among || alert.condition !== undefined) ? "" : trace.among ? `, where ${trace.among}` : ", in all rows"}`;
    key.hidden = !trace.basis;
    caption.textContent = `Each point is ${/^\d/.test(stepOf(trace)) ? "" : "one "}${stepOf(trace)}. ${BASES[trace.basis] ?? "Too little is known of the time before it for a usual range."}`;
    chart.draw(trace, marks(alert, trace));
  }

  return { element, update };
}
