// The rows on their first two principal components.
import { color, markup } from "../components/chart.js";
import { counted, percent, shorten } from "../lib/format.js";
import { ALL, SELECTED, createBrushedChart } from "./brushed_chart.js";
import { principalComponents } from "./pca.js";
import { jitter } from "./scales.js";

const HEIGHT = 360;
const NAMED_WEIGHT = 0.1;
const JITTER = 0.02;

/** Rows with the same states would hide each other, so each is drawn a little way off. */
function spreadOut(scores, salt) {
  const sorted = scores.toSorted();
  const reach = JITTER * (sorted.at(-1) - sorted[0] || 1);
  return scores.map((score, row) => score + reach * (jitter(row, salt) + jitter(row, salt + 2) - 1));
}

function heaviest({ weights }, columns) {
  const order = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const named = order.slice(0, 3).filter((column, rank) => weights[column] > (rank ? NAMED_WEIGHT : 0));
  return named.map((column) => shorten(columns[column].name, 24)).join(", ") || "nothing";
}

export function createScatter(context) {
  const { selection } = context;
  const chart = createBrushedChart("Principal components", context, HEIGHT);
  let fitted = { columns: [] };

  function fit(columns) {
    const components = principalComponents(columns, selection.mask.length);
    const isSpread = !columns.some((column) => column.numbers);
    const [x, y] = components.map(({ scores }, salt) => (isSpread ? spreadOut(scores, salt) : scores));
    return { columns, components, isSpread, x, y };
  }

  function draw(columns) {
    const isSame = columns.length === fitted.columns.length && columns.every((column, i) => column === fitted.columns[i]);
    if (!isSame) fitted = fit(columns);
    const { components, x, y } = fitted;
    const groups = selection.split();
    const trace = (name, rows, fill) => ({
      type: "scatter", mode: "markers", name, marker: { color: fill, size: x.length > 1000 ? 4 : 6 },
      x: rows.map((row) => x[row]), y: rows.map((row) => y[row]), customdata: rows.map((row) => selection.rowNumbers[row]),
      hovertemplate: markup`Row %{customdata:,}<extra></extra>`,
    });
    function choose(points, description) {
      const rows = new Set(points.map((point) => groups[point.curveNumber][point.pointIndex]));
      selection.choose((row) => rows.has(row), description);
    }
    const [xaxis, yaxis] = components.map(({ share }, i) => ({
      title: { text: `Component ${i + 1} (${percent(share, 0)})` }, zeroline: false,
    }));
    const selected = selection.count > 300 ? color("accent", 0.55) : SELECTED;
    chart.draw([trace("others", groups[0], ALL), trace("selected", groups[1], selected)], { xaxis, yaxis }, {
      onBrush: ({ points }) => choose(points, "a region of the components"),
      onClick: (point) => choose([point], `row ${point.customdata}`),
    });
    const [first, second] = components.map((component) => heaviest(component, columns));
    return `Drag over points. Of ${counted(columns.length, "column")}, these weigh most: ${first} (across); ${second} (up).${
      fitted.isSpread ? " Equal rows are spread a little." : ""}`;
  }

  return { element: chart.element, draw };
}
