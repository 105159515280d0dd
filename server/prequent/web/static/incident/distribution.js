// A column's values before an incident against during it, among the rows that it speaks of.
import { h } from "../lib/dom.js";
import { count, counted, percent } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { color, createChart, markup } from "../components/chart.js";
import { barChart } from "../monitor/change.js";

const SIDES = [["Before", "before", "line"], ["During", "after", "changed"]];

/** Outlines, since bars would hide each other. */
function histogram({ edges, isLogarithmic }, column, view) {
  const x = edges.slice(1).flatMap((edge, index) => [edges[index], edge]);
  const twice = (values) => values.flatMap((value) => [value, value]);
  const traces = SIDES.map(([name, side, tone]) => {
    const rows = sum(view[side]);
    return {
      type: "scatter", mode: "lines", name: `${name} (${counted(rows, "row")})`, x, y: twice(view[side].map((hits) => hits / rows)),
      line: { color: color(tone), width: 1.5, simplify: false }, fill: "tozeroy", fillcolor: color(tone, 0.35),
      text: twice(view[side].map((hits, index) => `${view.states[index]}: ${percent(hits / rows)}`)), hovertemplate: markup`%{text}<extra></extra>`,
    };
  });
  const layout = {
    showlegend: true, dragmode: false, legend: { itemclick: false, itemdoubleclick: false },
    xaxis: { type: isLogarithmic ? "log" : "linear", title: { text: column }, fixedrange: true, showgrid: false, zeroline: false, minorloglabels: "complete" },
    yaxis: { title: { text: "Share of rows" }, tickformat: ".1~%", fixedrange: true, rangemode: "tozero" },
  };
  return { traces, layout };
}

export function createDistribution(signal) {
  const chart = createChart({ label: "The column's values, before against during", height: 220, signal });
  const caption = h("p", { class: "muted small" });
  const element = h("section", { class: "stack tight distribution" }, h("h2", null, "Before against during"), chart.element, caption);

  function update(alert, trace) {
    const { labels, before, after } = trace.shares;
    const view = { states: labels.map((label) => label || "(blank)"), before: before.map(Number), after: after.map(Number) };
    const { traces, layout, shown, seen } = trace.edges.length ? histogram(trace, alert.node, view) : barChart(view, "During");
    caption.textContent = [
      `${alert.node}, ${trace.among ? `only where ${trace.among}` : "in all rows"}${shown ? ", with 95% intervals" : ""}.`,
      trace.isLogarithmic && "The scale is logarithmic.",
      seen > shown && `These ${shown} of ${count(seen)} values moved most.`,
    ].filter(Boolean).join(" ");
    chart.element.style.height = `${shown ? 50 + 46 * shown : 220}px`;
    chart.draw(traces, layout);
  }

  return { element, update };
}
