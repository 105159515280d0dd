// A chart along time or rows. A drag over it picks a stretch, and a finger scrolls the page.
import { color, createChart } from "./chart.js";

const LEFT_MARGIN = 58;
const isTouched = () => matchMedia("(pointer: coarse)").matches;

/** A stretch behind the data. Its label is above its "left" or "right" end. */
export const shade = (axis, [first, end], tone, text = "", side = "left") => ({
  type: "rect", layer: "below", x0: axis.at(first), x1: axis.at(end), yref: "paper", y0: 0, y1: 1,
  fillcolor: color(tone, 0.12), line: { width: 0 },
  label: { text, textposition: `top ${side}`, xanchor: side, yanchor: "bottom", padding: 1, font: { size: 11, color: color(tone) } },
});

/** `draw(axis, span, traces, layout)`. With `onPick`, a drag gives it [first, end]. */
export function createTimeChart({ label, height, signal, onPick }) {
  const chart = createChart({ label, height, signal });
  let latest = null;
  // Plotly has zoomed by then, and drawing again takes that back.
  chart.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change)) return;
    const picked = [0, 1].map((end) => latest[0].placeOf(change[`xaxis.range[${end}]`]));
    draw(...latest);
    if (picked[0] < picked[1]) onPick(picked);
  });

  function draw(axis, span, traces, layout) {
    latest = [axis, span, traces, layout];
    const canPick = Boolean(onPick) && !isTouched();
    return chart.draw(traces, {
      hovermode: "x", margin: { l: LEFT_MARGIN, r: 20, t: 18, b: 8 }, ...layout, uirevision: undefined, dragmode: canPick && "zoom",
      xaxis: { ...axis.layout, title: { ...axis.layout.title, font: { size: 11 }, standoff: 0 }, range: span.map(axis.at), fixedrange: !canPick, showgrid: false, zeroline: false, ticks: "outside", tickangle: 0, tickcolor: color("border") },
      yaxis: { fixedrange: true, ticklabelstandoff: 4, ...layout.yaxis },
    }, { doubleClick: false, showAxisDragHandles: false, showAxisRangeEntryBoxes: false });
  }

  return { element: chart.element, on: chart.on, draw };
}
