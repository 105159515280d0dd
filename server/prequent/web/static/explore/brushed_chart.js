// A Plotly chart whose brush and clicks choose rows, instead of points.
import { color, createChart } from "../components/chart.js";
import { shorten } from "../lib/format.js";

export const HEIGHT = 300;
export const ALL = color("muted", 0.42);
export const SELECTED = color("accent");

/** An axis of levels, placed by number so that equal or odd labels stay apart. */
export function levelAxis(title, labels) {
  const ticktext = labels.map((label) => shorten(label, 24));
  return { title: { text: shorten(title, 40) }, tickvals: [...labels.keys()], ticktext, autotickangles: [0, -90], showgrid: false, zeroline: false };
}

/** Gives `element` and `draw(traces, layout, { onBrush, onClick })`. */
export function createBrushedChart(label, { signal }, height = HEIGHT) {
  const chart = createChart({ label, height, signal });
  let handlers = {};
  // Plotly must finish with an event before the chart is drawn again.
  const later = (handle) => (event) => event && requestAnimationFrame(() => handle(event));
  chart.on("plotly_selected", later((event) => event.range && handlers.onBrush(event)));
  chart.on("plotly_click", later((event) => handlers.onClick?.(event.points[0])));
  return {
    element: chart.element,
    draw(traces, layout, given) {
      handlers = given;
      const fixed = { dragmode: "select", selections: [], uirevision: false, hovermode: "closest" };
      return chart.draw(traces, { ...fixed, ...layout }, { doubleClick: false, showAxisDragHandles: false });
    },
  };
}
