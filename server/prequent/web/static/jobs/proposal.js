// A graph that a search found, or the challenger, drawn as a difference from the model's own.
import { segmented } from "../components/controls.js";
import { MANY_NODES, createGraph } from "../components/graph.js";
import { badge, confirmed, errorNotice, notice } from "../components/parts.js";
import { may } from "../lib/access.js";
import { call } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { count, counted, percent } from "../lib/format.js";
import { createLatest } from "../lib/latest.js";
import { comparedEdges } from "./edges.js";

const MOST_LISTED = 300;
const LEAST_STRENGTH = 0.1;
const CHANGES = new Map([
  ["added", { tone: "good", color: "var(--good)", width: 2.4 }],
  ["removed", { tone: "bad", color: "var(--bad)", width: 1.8, dashed: true }],
  ["reversed", { tone: "warn", color: "var(--changed)", width: 2.4 }],
]);
const isChanged = ({ change }) => CHANGES.has(change);
const nameOf = ({ parent, child }) => `${parent} → ${child}`;

function asDifference(edge) {
  const { tone, ...look } = CHANGES.get(edge.change) ?? { opacity: 0.6 };
  return { ...edge, ...look, className: edge.change, title: `${nameOf(edge)}: ${edge.change}` };
}

function asProbability(edge) {
  const isInGraph = edge.change && edge.change !== "removed";
  return {
    ...edge, color: "var(--accent)", width: 0.6 + 2.6 * edge.strength, opacity: 0.2 + 0.8 * edge.strength,
    dashed: !isInGraph, loose: !edge.change, title: `${nameOf(edge)}: ${percent(edge.strength, 0)}`,
  };
}

function lineKey(entries) {
  const line = ({ color, dashed, width = 1.2 }) => h("b", { style: { "border-top": `${Math.ceil(width)}px ${dashed ? "dashed" : "solid"} ${color}` } });
  return h("div", { class: "legend lines" }, entries.map(([label, look]) => h("span", null, line(look), label)));
}

/** `edges` are the proposed ones, and `probabilities` a search's. Gives `element` and `compare()`. */
export function createProposal({ edges: proposed, probabilities = [] }, context, signal) {
  const latest = createLatest(signal);
  const graph = createGraph({ label: "The proposed graph, against the model's own", onNodeClick: (node) => select(node === selected ? null : node) });
  const select = (node) => graph.select((selected = node));
  const [verdict, key, list, problem] = [h("div", { class: "row spread" }), h("div"), h("div", { class: "scroll edge-list" }), h("div")];
  const onlyChanged = h("input", { type: "checkbox", onchange: show });
  const hasChances = probabilities.length > 0;
  let [showsChances, edges, comparedWith, selected] = [hasChances, [], null, null];

  function row(edge) {
    const focus = () => (select(edge.child), graph.reveal(edge.child));
    return h("tr", null,
      h("td", null, h("button", { class: "link", onclick: focus }, nameOf(edge))),
      h("td", null, isChanged(edge) ? badge(edge.change, CHANGES.get(edge.change).tone) : h("span", { class: "muted" }, edge.change ?? "in neither")),
      hasChances && [
        h("td", { class: "number" }, h("span", { class: "bar", style: { "--now": edge.strength } }, h("i")), percent(edge.strength, 0)),
        h("td", { class: "number" }, percent(edge.forward / edge.strength, 0)),
      ]);
  }

  function table(listed) {
    const headings = [h("th", null, "Edge"), h("th", null, "Change"), hasChances && ["Probability", "This way round"].map((text) => h("th", { class: "number" }, text))];
    return [
      h("table", null, h("thead", null, h("tr", null, headings)), h("tbody", null, listed.slice(0, MOST_LISTED).map(row))),
      listed.length > MOST_LISTED && h("p", { class: "muted small" }, `And ${count(listed.length - MOST_LISTED)} more.`),
    ];
  }

  function show() {
    const changed = edges.filter(isChanged);
    const drawn = edges.filter((edge) => edge.change || (showsChances && edge.strength >= LEAST_STRENGTH));
    const ends = (someEdges) => someEdges.flatMap(({ parent, child }) => [parent, child]);
    const touched = new Set(ends(changed));
    onlyChanged.disabled = !changed.length;
    const isNarrowed = onlyChanged.checked && changed.length > 0;
    const names = isNarrowed ? touched : new Set([...context.model.variables.map(({ name }) => name), ...ends(drawn)]);
    const nodes = [...names].map((name) => (touched.has(name) && !showsChances ? { name, stroke: "var(--text)", mark: "var(--changed)" } : { name }));
    // In a large graph, the removed edges would stretch the layout.
    const thinned = (edge) => (nodes.length > MANY_NODES && edge.width
      ? { ...edge, width: edge.width / 2, loose: edge.loose || edge.change === "removed" } : edge);
    graph.update({ nodes, edges: drawn.map(showsChances ? asProbability : asDifference).map(thinned), focus: changed[0]?.child });
    const accent = { color: "var(--accent)" };
    replace(key, lineKey(showsChances
      ? [["likely", { ...accent, width: 3 }], ["unlikely", { ...accent, width: 1 }], ["not in the best graph", { ...accent, dashed: true }]]
      : [...CHANGES, ["kept", { color: "var(--line)" }]]));
    const listed = showsChances ? drawn.toSorted((a, b) => b.strength - a.strength) : changed.toSorted((a, b) => a.change.localeCompare(b.change));
    replace(list, listed.length > 0 && table(listed));
  }

  async function apply({ currentTarget: button }) {
    const text = "Tables whose parents change are rebuilt from the retained rows. This makes a new version, "
      + "and the graph then changes by itself only if graph_updates is \"always\".";
    if (!(await confirmed({ title: "Give the model this graph?", text, action: "Apply" }))) return;
    Object.assign(button, { disabled: true, textContent: "Applying…" });
    replace(problem);
    try {
      await call("SetGraph", { name: context.name, graph: { graph: { edges: proposed } } });
      context.refresh();
    } catch (error) {
      Object.assign(button, { disabled: false, textContent: "Apply this graph" });
      replace(problem, errorNotice(error));
    }
  }

  function take(analysis) {
    edges = comparedEdges(proposed, analysis, probabilities);
    const counts = [...CHANGES].filter(([change]) => analysis[change].length)
      .map(([change, { tone }]) => badge(`${count(analysis[change].length)} ${change}`, tone));
    const kept = counted(edges.filter(({ change }) => change === "kept").length, "edge");
    const equivalent = analysis.distance === "0" ? " The two are equivalent: rows alone cannot tell them apart." : "";
    replace(problem);
    replace(verdict, counts.length
      ? [h("p", { class: "row" }, counts, `${kept} as in the model's graph.${equivalent}`), may("write") && h("button", { class: "primary", onclick: apply }, "Apply this graph")]
      : notice("The model has this graph.", "good"));
    show();
  }

  function compare() {
    const current = context.model.graph;
    if (comparedWith === JSON.stringify(current)) return;
    comparedWith = JSON.stringify(current);
    const request = { model: context.name, graph: { graph: current }, other: { graph: { edges: proposed } } };
    latest.run((stop) => call("AnalyzeGraph", request, { signal: stop }), take, (error) => {
      comparedWith = null;
      replace(problem, errorNotice(error));
    });
  }

  compare();
  const views = hasChances && segmented("What the edges show", [[true, "Probabilities"], [false, "Difference"]], true, (choice) => ((showsChances = choice), show()));
  const tools = h("div", { class: "row spread" }, h("div", { class: "row" }, views, h("label", { class: "row" }, onlyChanged, "Only nodes with changes")), key);
  return { element: h("div", { class: "stack" }, verdict, problem, h("div", { class: "stack tight" }, tools, graph.element), list), compare };
}
