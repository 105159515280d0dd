import { createGraph } from "../components/graph.js";
import { createChart } from "../components/chart.js";
import { card } from "../components/parts.js";

export function mount(root, { model, signal }) {
  const graph = createGraph({ label: "The model's graph" });
  const chart = createChart({ label: "States", signal });
  root.append(card({ title: "Graph" }, graph.element, chart.element));
  graph.update({ nodes: model.variables.map(({ name }) => ({ name })), edges: model.graph.edges });
  chart.draw([{ type: "bar", x: model.variables.map((v) => v.name), y: model.variables.map((v) => v.states.length) }]);
}
