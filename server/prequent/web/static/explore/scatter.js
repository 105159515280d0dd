// The rows on their first two principal components.
import { color, markup } from "../components/chart.js";
import { nameOfInterval } from "../lib/bins.js";
import { counted, percent, shorten } from "../lib/format.js";
import { ascending } from "../lib/numbers.js";
import { ALL, SELECTED, createBrushedChart } from "./brushed_chart.js";
import { projectionOf } from "./projection.js";
import { ROW_NUMBER } from "./rows.js";
import { rounded } from "./scales.js";

const HEIGHT = 360;
const NAMED_WEIGHT = 0.1;

function heaviest({ weights }, columns) {
  const order = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const named = order.slice(0, 3).filter((column, rank) => weights[column] > (rank ? NAMED_WEIGHT : 0));
  return named.map((column) => shorten(columns[column].title, 24)).join(", ") || "nothing";
}

function sideOf(ends) {
  const [low, high] = ascending(ends);
  return nameOfInterval({ low: rounded(low, high - low), high: rounded(high, high - low) });
}

export function createScatter(context) {
  const { selection } = context;
  const chart = createBrushedChart("Principal components", context, HEIGHT);

  function draw(columns) {
    const { components, isSpread, x, y } = projectionOf(columns);
    const groups = selection.split();
    const trace = (name, rows, fill) => ({
      type: "scatter", mode: "markers", name, marker: { color: fill, size: x.length > 1000 ? 4 : 6 },
      x: rows.map((row) => x[row]), y: rows.map((row) => y[row]), customdata: rows.map((row) => selection.rowNumbers[row]),
      hovertemplate: markup`Row %{customdata:,}<extra></extra>`,
    });
    const [xaxis, yaxis] = components.map(({ share }, i) => ({
      title: { text: `Component ${i + 1} (${percent(share, 0)})` }, zeroline: false,
    }));
    const selected = selection.count > 300 ? color("accent", 0.55) : SELECTED;
    chart.draw([trace("others", groups[0], ALL), trace("selected", groups[1], selected)], { xaxis, yaxis }, {
      onBrush: ({ range }) => selection.choose([columns.map(({ name }) => name), [sideOf(range.x), sideOf(range.y)]]),
      onClick: (point) => selection.choose([ROW_NUMBER, [String(point.customdata)]]),
    });
    const [first, second] = components.map((component) => heaviest(component, columns));
    return `Drag over points. Of ${counted(columns.length, "column")}, these weigh most: ${first} (across); ${second} (up).${
      isSpread ? " Equal rows are spread a little." : ""}`;
  }

  return { element: chart.element, draw };
}
