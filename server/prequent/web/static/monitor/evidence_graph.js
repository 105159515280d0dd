// The graph, with each node coloured by its alerts, or else by its evidence of a change.
import { h } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { clamp } from "../lib/numbers.js";
import { createGraph } from "../components/graph.js";
import { card, legend } from "../components/parts.js";
import { isOnNode } from "./incidents.js";

// On a steady stream, evidence stays below 9. Among many nodes, some go a little higher by chance.
const STEADY_EVIDENCE = 9;
const STEADY_SHORTFALL = 8;
const FEW_NODES = 24;
const MOST_PROMINENT = 8;
const LOOKS = {
  steady: { label: "Steady", fill: "var(--surface)" },
  rising: { label: "Some evidence", fill: "var(--heat-1)", mark: "var(--heat-2)" },
  strong: { label: "Strong evidence", fill: "var(--heat-2)", mark: "var(--changed)" },
  open: { label: "Open alert", fill: "var(--heat-3)", stroke: "var(--heat-3)", ink: "var(--on-heat-3)", mark: "var(--heat-3)" },
  past: { label: "Settled, unacknowledged", fill: "var(--bad-soft)", stroke: "var(--bad)", ink: "var(--bad)", mark: "var(--bad)" },
  context: { label: "Context", fill: "var(--page)", ink: "var(--muted)", dashed: true },
};

export function heat(evidence, alertEvidence) {
  const usual = clamp(alertEvidence - STEADY_SHORTFALL, STEADY_EVIDENCE, 0.95 * alertEvidence);
  if (evidence <= usual) return "steady";
  return evidence < (usual + alertEvidence) / 2 ? "rising" : "strong";
}

/** A node with its neighbours, and with theirs if that keeps it readable. */
function around(node, edges) {
  const widened = (names) => new Set([...names, ...edges
    .filter(({ parent, child }) => names.has(parent) || names.has(child)).flatMap(({ parent, child }) => [parent, child])]);
  const near = widened(new Set([node]));
  const further = widened(near);
  return further.size <= FEW_NODES ? further : near;
}

export function createEvidenceGraph(onNodeClick) {
  const graph = createGraph({ label: "The model's graph", onNodeClick });
  const key = legend(Object.values(LOOKS));
  const isNearby = h("input", { type: "checkbox", onchange: draw });
  const tools = h("label", { class: "row small", hidden: true }, isNearby, "Only near the chosen node");
  const element = card({ title: "Graph", tools, className: "evidence-graph" }, h("div", { class: "stack tight" }, graph.element, key));
  let [nodes, edges, selected, focus] = [[], [], null, null];

  function draw() {
    tools.hidden = nodes.length <= FEW_NODES || !nodes.some(({ name }) => name === selected);
    const kept = !tools.hidden && isNearby.checked && around(selected, edges);
    graph.update({ nodes: kept ? nodes.filter(({ name }) => kept.has(name)) : nodes, edges, focus, sought: nodes.map(({ name }) => name) });
  }

  function select(node) {
    if (node === selected) return;
    selected = node;
    graph.select(node);
    draw();
    graph.reveal(node);
  }

  function update({ model, monitors, mechanism, alerts, incidents }) {
    const named = (isWanted) => new Set(alerts.filter(isWanted).map((alert) => alert.node));
    const [open, past] = [named((alert) => alert.state === "open"), named((alert) => !alert.acknowledged)];
    const causes = incidents.filter((incident) => incident.state === "open" || !incident.acknowledged)
      .map((incident) => incident.alerts[0]).filter(isOnNode).map((alert) => alert.node);
    const prominent = new Set([...new Set(causes)].slice(0, MOST_PROMINENT));
    const used = new Set(model.graph.edges.map((edge) => edge.parent));
    edges = model.graph.edges;
    nodes = model.variables.filter(({ name, kind }) => kind !== "context" || used.has(name)).map(({ name }) => {
      const evidence = mechanism.get(name)?.evidence;
      const warmth = evidence === undefined ? "context" : heat(evidence, monitors.alertEvidence);
      const level = open.has(name) ? "open" : past.has(name) ? "past" : warmth;
      const { label, ...look } = LOOKS[level];
      const title = `${name}: ${label.toLowerCase()}${evidence === undefined ? "" : `, evidence ${fixed(evidence, 0)}`}`;
      return { name, title, className: level, prominent: prominent.has(name), ...look };
    });
    focus = causes[0] ?? nodes.find(({ className }) => className === "strong")?.name;
    key.lastChild.hidden = !nodes.some((node) => node.dashed);
    // More nodes get a taller frame, within what a screen can show.
    element.style.setProperty("--graph-height", `min(${Math.min(330 + 10 * nodes.length, 760)}px, 80vh)`);
    draw();
  }

  return { element, update, select };
}
