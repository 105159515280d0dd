// A directed graph as SVG, with pan, zoom, search and highlighted neighbours.
import { h, replace, setStyle, svg } from "../lib/dom.js";
import { shorten } from "../lib/format.js";
import { edgeShape } from "./edge_shape.js";
import { layOut } from "./layout.js";
import { createViewport } from "./viewport.js";

const NODE_HEIGHT = 26;
const LONGEST_LABEL = 26;
const READABLE_SCALE = 0.7;
const MOST_TAB_STOPS = 40;

const ruler = document.createElement("canvas").getContext("2d");
let graphs = 0;

/** How wide a label is in a node. */
export function textWidth(text) {
  ruler.font = '500 12px system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';
  return Math.ceil(ruler.measureText(text).width);
}

/**
 * A graph with `element`, `update({ nodes, edges })`, `select(name or null)` and `reveal(name)`.
 * It is laid out again only when the names, sizes or edges change. --graph-height sets its height.
 *
 * A node is { name }, and optionally: `fill`, `stroke` and `ink` (CSS colours), `dashed`, `title`,
 * `className`, `prominent` (stays readable when zoomed out), and `content` (an SVG element drawn
 * from the node's top left, in place of its name) with `width` and `height`.
 * An edge is { parent, child }, and optionally: `color`, `width`, `opacity`, `dashed`, `title`,
 * `className`, `undirected`, and `loose` (drawn, but with no say in the layout).
 */
export function createGraph({ label, onNodeClick, onEdgeClick }) {
  const [edgeLayer, nodeLayer] = [svg("g"), svg("g")];
  const scene = svg("g", null, edgeLayer, nodeLayer);
  const frame = svg("svg", { role: "group", "aria-label": label, tabindex: 0 }, scene);
  const viewport = createViewport(frame, scene, (scale) => {
    setStyle(scene, { "--boost": Math.max(1, 0.85 / scale), "--thin": Math.min(1, 0.25 + scale) });
  });
  let drawnNodes = new Map();
  let drawnEdges = [];
  let [layout, layoutKey, edgeKey, selected] = [null, null, null, null];

  const names = h("datalist", { id: `graph-names-${++graphs}` });
  const search = h("input", {
    type: "search", placeholder: "Find a node", "aria-label": "Find a node", list: names.id,
    oninput: () => find(), onkeydown: (event) => event.key === "Enter" && find({ open: true }),
  });
  const tool = (text, name, onclick) => h("button", { "aria-label": name, title: name, onclick }, text);
  const tools = h("div", { class: "row graph-tools" }, search, names,
    tool("−", "Zoom out", () => viewport.zoom(1 / 1.4)),
    tool("+", "Zoom in", () => viewport.zoom(1.4)),
    tool("Fit", "Fit the whole graph", fit),
    document.fullscreenEnabled && tool("Expand", "Full screen", () =>
      document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen()));
  const element = h("div", { class: "graph" }, tools, frame);

  function fit() {
    if (layout) viewport.show({ x: 0, y: 0, width: layout.width || 1, height: layout.height || 1 });
  }

  function find({ open } = {}) {
    const wanted = search.value.trim().toLowerCase();
    const hits = [...drawnNodes.keys()].filter((name) => wanted && name.toLowerCase().includes(wanted));
    const found = new Set(hits);
    for (const [name, { group }] of drawnNodes) group.classList.toggle("found", found.has(name));
    const best = hits.find((name) => name.toLowerCase() === wanted) ?? hits[0];
    if (best === undefined) return;
    reveal(best);
    if (open) onNodeClick?.(best);
  }

  function neighbourhood(name) {
    const touching = drawnEdges.filter(({ edge }) => edge.parent === name || edge.child === name);
    return new Set([name, ...touching.flatMap(({ edge }) => [edge.parent, edge.child])]);
  }

  function highlight(name) {
    const near = drawnNodes.has(name) ? neighbourhood(name) : new Set();
    scene.classList.toggle("highlighting", near.size > 0);
    for (const [own, { group }] of drawnNodes) {
      group.classList.toggle("near", near.has(own));
      group.classList.toggle("selected", own === selected);
    }
    for (const { edge, group } of drawnEdges) {
      group.classList.toggle("near", edge.parent === name || edge.child === name);
    }
  }

  /** Bring a node into view with its neighbours, unless it can be read already. */
  function reveal(name) {
    const centre = drawnNodes.get(name);
    if (!centre || viewport.shows(centre, READABLE_SCALE)) return;
    const boxes = [...neighbourhood(name)].map((own) => drawnNodes.get(own));
    const [x, y] = [Math.min(...boxes.map((b) => b.x - b.width)), Math.min(...boxes.map((b) => b.y - b.height))];
    const width = Math.max(...boxes.map((b) => b.x + b.width)) - x;
    const height = Math.max(...boxes.map((b) => b.y + b.height)) - y;
    viewport.show({ x, y, width, height }, { least: READABLE_SCALE, centre });
  }

  function drawNode({ name, width, height }, _, all) {
    const { x, y } = layout.places.get(name);
    const box = svg("rect", { class: "box", x: -width / 2, y: -height / 2, width, height, rx: 7 });
    const inside = svg("g", { transform: `translate(${-width / 2} ${-height / 2})` });
    const text = svg("text", { class: "name", x: width / 2, y: height / 2 }, shorten(name, LONGEST_LABEL));
    const title = svg("title");
    const group = svg("g", {
      transform: `translate(${x} ${y})`, "data-node": name, "aria-label": name,
      role: onNodeClick ? "button" : "group",
      // In a large graph, the search box is the keyboard's way to a node.
      tabindex: onNodeClick && (all.length > MOST_TAB_STOPS ? -1 : 0),
      onclick: (event) => onNodeClick?.(name, event),
      onkeydown(event) {
        if (!onNodeClick || event.target !== group || !["Enter", " "].includes(event.key)) return;
        event.preventDefault();
        onNodeClick(name, event);
      },
      onpointerenter: () => highlight(name), onpointerleave: () => highlight(selected),
    }, title, svg("g", { class: "body" }, box, inside));
    return [name, { group, title, inside, text, x, y, width, height }];
  }

  function styleNode(node) {
    const drawn = drawnNodes.get(node.name);
    const content = node.content ?? drawn.text;
    if (drawn.inside.firstChild !== content) replace(drawn.inside, content);
    const look = JSON.stringify({ ...node, content: null });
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
        onclick: onEdgeClick && ((event) => onEdgeClick(edge, event)),
      },
      edge.title && [svg("title", null, edge.title), svg("path", { class: "reach", d: line })],
      svg("path", { class: "stroke", d: line }), head && svg("path", { class: "head", d: head }));
      return { edge, group };
    });
    replace(edgeLayer, drawnEdges.map(({ group }) => group));
  }

  function update({ nodes, edges }) {
    const sized = nodes.map(({ name, width, height }) => ({
      name, width: width ?? textWidth(shorten(name, LONGEST_LABEL)) + 20, height: height ?? NODE_HEIGHT,
    }));
    const known = new Set(nodes.map((node) => node.name));
    edges = edges.filter((edge) => known.has(edge.parent) && known.has(edge.child));
    const guides = edges.filter((edge) => !edge.loose).map(({ parent, child }) => ({ parent, child }));
    const keys = [JSON.stringify([sized, guides]), JSON.stringify(edges)];
    const isNew = keys[0] !== layoutKey;
    if (isNew) {
      layout = layOut(sized, guides);
      drawnNodes = new Map(sized.map(drawNode));
      replace(nodeLayer, [...drawnNodes.values()].map(({ group }) => group));
      replace(names, nodes.map(({ name }) => h("option", { value: name })));
      fit();
    }
    if (isNew || keys[1] !== edgeKey) drawEdges(edges);
    [layoutKey, edgeKey] = keys;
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
