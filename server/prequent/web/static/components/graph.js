// A directed graph as SVG, with pan, zoom, search and highlighted neighbours.
import { h, redraw, replace, setStyle, svg, textWidth } from "../lib/dom.js";
import { shorten } from "../lib/format.js";
import { edgeShape } from "./edge_shape.js";
import { layOut } from "./layout.js";
import { createMinimap } from "./minimap.js";
import { createViewport } from "./viewport.js";

export const MANY_NODES = 80;
const LONGEST_LABEL = 26;
const READABLE_SCALE = 0.7;
const MOST_TAB_STOPS = 40;

let graphs = 0;

/**
 * A graph with `element`, `update({ nodes, edges, focus, sought })`, `select(name or null)` and `reveal(name)`.
 * If it is too large to read whole, it opens around the node `focus`, or else at its top.
 * Its search covers the names in `sought`, which may be more than are drawn. `onNodeClick` takes a
 * name, and whether the search found it.
 * It is laid out again only when the names, sizes or edges change. --graph-height sets its height.
 *
 * A node is { name }, and optionally: `fill`, `stroke` and `ink` (CSS colours), `dashed`, `title`,
 * `className`, `prominent` (stays readable when zoomed out) and `mark` (its colour in the small map).
 * An edge is { parent, child }, and optionally: `color`, `width`, `opacity`, `dashed`, `title`,
 * `className` and `loose` (drawn, but with no say in the layout).
 */
export function createGraph({ label, onNodeClick }) {
  const [edgeLayer, nodeLayer] = [svg("g"), svg("g")];
  const scene = svg("g", null, edgeLayer, nodeLayer);
  const frame = svg("svg", { role: "group", "aria-label": label, tabindex: 0 }, scene);
  const minimap = createMinimap((point) => viewport.goTo(point));
  const viewport = createViewport(frame, scene, (scale, part) => {
    minimap.showView(part);
    setStyle(scene, { "--boost": Math.max(1, 0.85 / scale), "--thin": Math.min(1, 0.25 + scale) });
  });
  let drawnNodes = new Map();
  let [drawnEdges, searched] = [[], []];
  let [layout, layoutKey, edgeKey, markKey, selected, lastFocus] = [null, null, null, null, null, null];

  const names = h("datalist", { id: `graph-names-${++graphs}` });
  const search = h("input", {
    type: "search", placeholder: "Find a node", "aria-label": "Find a node", list: names.id,
    // A choice from the list is not typed, and is as good as Enter.
    oninput: ({ inputType }) => find({ open: (inputType ?? "insertReplacementText") === "insertReplacementText" && searched.includes(search.value) }),
    onkeydown: (event) => event.key === "Enter" && find({ open: true }),
  });
  const tool = (text, name, onclick) => h("button", { "aria-label": name, title: name, onclick }, text);
  const expand = h("button", { onclick: () => (document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen()) }, "Expand");
  const tools = h("div", { class: "row graph-tools" }, search, names,
    tool("−", "Zoom out", viewport.zoomOut),
    tool("+", "Zoom in", viewport.zoomIn),
    tool("Fit", "Fit the whole graph", () => showWhole()),
    document.fullscreenEnabled && expand);
  const element = h("div", { class: "graph", onfullscreenchange }, tools, frame, minimap.element);

  function onfullscreenchange() {
    expand.textContent = document.fullscreenElement ? "Close" : "Expand";
  }

  function showWhole(options) {
    if (layout) viewport.show({ x: 0, y: 0, width: layout.width || 1, height: layout.height || 1 }, options);
  }

  function startAt(name) {
    const [top] = [...drawnNodes.values()].sort((a, b) => a.y - b.y || Math.abs(a.x - layout.width / 2) - Math.abs(b.x - layout.width / 2));
    showWhole({ least: READABLE_SCALE, centre: drawnNodes.get(name) ?? top });
  }

  function find({ open } = {}) {
    const wanted = search.value.trim().toLowerCase();
    const hits = searched.filter((name) => wanted && name.toLowerCase().includes(wanted));
    const found = new Set(hits);
    for (const [name, { group }] of drawnNodes) group.classList.toggle("found", found.has(name));
    const best = hits.find((name) => name.toLowerCase() === wanted) ?? hits[0];
    if (best === undefined) return;
    reveal(best);
    if (open) onNodeClick(best, true);
  }

  function neighbourhood(name) {
    const touching = drawnEdges.filter(({ edge }) => edge.parent === name || edge.child === name);
    return new Set([name, ...touching.flatMap(({ edge }) => [edge.parent, edge.child])]);
  }

  function highlight(name) {
    const near = drawnNodes.has(name) ? neighbourhood(name) : new Set();
    scene.classList.toggle("highlighting", near.size > 0);
    for (const [drawnName, { group }] of drawnNodes) {
      group.classList.toggle("near", near.has(drawnName));
      group.classList.toggle("selected", drawnName === selected);
    }
    for (const { edge, group } of drawnEdges) {
      group.classList.toggle("near", edge.parent === name || edge.child === name);
    }
  }

  /** Bring a node into view, unless it can be read already. */
  function reveal(name) {
    if (drawnNodes.has(name) && !viewport.shows(drawnNodes.get(name), READABLE_SCALE)) startAt(name);
  }

  function drawNode({ name, width, height }, _, all) {
    const { x, y } = layout.places.get(name);
    const box = svg("rect", { class: "box", x: -width / 2, y: -height / 2, width, height, rx: 7 });
    const text = svg("text", { class: "name" }, shorten(name, LONGEST_LABEL));
    const title = svg("title");
    const group = svg("g", {
      transform: `translate(${x} ${y})`, "data-node": name, "aria-label": name,
      role: "button",
      // In a large graph, the search box is the keyboard's way to a node.
      tabindex: all.length > MOST_TAB_STOPS ? -1 : 0,
      onclick: () => onNodeClick(name),
      onkeydown(event) {
        if (!["Enter", " "].includes(event.key)) return;
        event.preventDefault();
        onNodeClick(name);
      },
      onkeyup: (event) => event.key === "Tab" && reveal(name),
      onpointerenter: () => highlight(name), onpointerleave: () => highlight(selected),
    }, title, svg("g", { class: "body" }, box, text));
    return [name, { group, title, x, y, width, height }];
  }

  function styleNode(node) {
    const drawn = drawnNodes.get(node.name);
    const look = JSON.stringify(node);
    if (look === drawn.look) return;
    drawn.look = look;
    drawn.title.textContent = node.title ?? node.name;
    drawn.group.setAttribute("class", classes("node", node, node.prominent && "prominent"));
    setStyle(drawn.group, { "--fill": node.fill, "--stroke": node.stroke, "--ink": node.ink });
    if (node.prominent && !drawn.group.contains(document.activeElement)) nodeLayer.append(drawn.group);
  }

  function drawEdges(edges) {
    let index = 0;
    const routes = edges.map((edge) => ({ edge, bends: edge.loose ? [] : layout.bends[index++] }));
    for (const [name, arriving] of Map.groupBy(routes, (route) => route.edge.child)) {
      // Arrowheads are spread along the node's side, in the order that they come from.
      const from = (route) => (route.bends.at(-1) ?? drawnNodes.get(route.edge.parent)).x;
      const step = Math.min(12, (drawnNodes.get(name).width - 16) / arriving.length);
      arriving.sort((a, b) => from(a) - from(b));
      arriving.forEach((route, i) => (route.shift = step * (i - (arriving.length - 1) / 2)));
    }
    drawnEdges = routes.map(({ edge, bends, shift }) => {
      const { line, head } = edgeShape(drawnNodes.get(edge.parent), drawnNodes.get(edge.child), bends, shift, edge);
      const group = svg("g", {
        class: classes("edge", edge), "data-parent": edge.parent, "data-child": edge.child,
        style: { color: edge.color, opacity: edge.opacity, "--width": edge.width && `${edge.width}px` },
      },
      edge.title && [svg("title", null, edge.title), svg("path", { class: "reach", d: line })],
      svg("path", { class: "stroke", d: line }), svg("path", { class: "head", d: head }));
      return { edge, group };
    });
    replace(edgeLayer, drawnEdges.map(({ group }) => group));
  }

  function update({ nodes, edges, focus = null, sought = nodes.map(({ name }) => name) }) {
    const isTight = nodes.length > MANY_NODES;
    const [padding, height] = isTight ? [10, 20] : [20, 26];
    const sized = nodes.map(({ name }) => ({ name, width: textWidth(shorten(name, LONGEST_LABEL)) + padding, height }));
    const known = new Set(nodes.map((node) => node.name));
    edges = edges.filter((edge) => known.has(edge.parent) && known.has(edge.child));
    const guides = edges.filter((edge) => !edge.loose).map(({ parent, child }) => ({ parent, child }));
    const keys = [JSON.stringify([sized, guides]), JSON.stringify(edges), JSON.stringify(nodes.map(({ mark }) => mark))];
    const isNew = keys[0] !== layoutKey;
    if (isNew) {
      layout = layOut(sized, guides, { isTight });
      drawnNodes = new Map(sized.map(drawNode));
      replace(nodeLayer, [...drawnNodes.values()].map(({ group }) => group));
    }
    searched = sought;
    redraw(names, sought, () => sought.map((value) => h("option", { value })));
    if (isNew || keys[1] !== edgeKey) drawEdges(edges);
    if (isNew || keys[2] !== markKey) minimap.draw(layout, nodes.map(({ name, mark }) => ({ ...drawnNodes.get(name), mark })));
    if (isNew) startAt(drawnNodes.has(selected) ? selected : focus);
    else if (focus !== null && focus !== lastFocus && selected === null && !viewport.isMoved) startAt(focus);
    [layoutKey, edgeKey, markKey, lastFocus] = [...keys, focus];
    nodes.forEach(styleNode);
    highlight(nodeLayer.querySelector(".node:hover")?.dataset.node ?? selected);
  }

  function select(name) {
    selected = name;
    highlight(name);
  }

  return { element, update, select, reveal };
}

function classes(base, { dashed, className }, more) {
  return [base, dashed && "dashed", className, more].filter(Boolean).join(" ");
}
