// A layered layout, top to bottom: rank the nodes, order each layer to avoid crossings, then place.
import { ascending, sum } from "../lib/numbers.js";

const ROOMY = { node: 16, bend: 7, layer: 34 };
const TIGHT = { node: 8, bend: 2.5, layer: 22 };
const PART_GAP = 24;
const ASPECT = 1.5;
const MOST_BENDS = 8000;
const SWEEPS = 16;

const largest = (values, least = 0) => values.reduce((a, b) => Math.max(a, b), least);
const vertex = (more) => ({ width: 0, height: 0, parents: [], children: [], up: [], down: [], ...more });

/**
 * Nodes are { name, width, height }, and edges { parent, child }. Gives each name's centre in
 * `places`, each edge's points between its ends in `bends`, and the whole `width` and `height`.
 */
export function layOut(nodes, edges, { isTight = false } = {}) {
  const byName = new Map(nodes.map((node) => [node.name, vertex(node)]));
  const links = edges.map((edge) => ({ from: byName.get(edge.parent), to: byName.get(edge.child), via: [] }));
  for (const link of links) link.from.children.push(link);
  const sorted = sortTopologically([...byName.values()]);
  sorted.forEach((node, index) => (node.turn = index));
  for (const node of sorted) node.children = node.children.filter((link) => link.to.turn > node.turn);
  for (const node of sorted) for (const link of node.children) link.to.parents.push(link);

  const size = pack(connectedParts([...byName.values()]).map((part) => layOutPart(part, isTight ? TIGHT : ROOMY)));
  const bends = links.map((link) => link.via.map(({ x, y, layerHeight }) => ({ x, y, layerHeight })));
  return { places: new Map([...byName].map(([name, { x, y }]) => [name, { x, y }])), bends, ...size };
}

/** Parents first. In a cycle, which two graphs drawn together can have, one edge points back. */
function sortTopologically(nodes) {
  const seen = new Set();
  const finished = [];
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const link of node.children) visit(link.to);
    finished.push(node);
  };
  nodes.forEach(visit);
  return finished.reverse();
}

function connectedParts(nodes) {
  const seen = new Set();
  const parts = [];
  for (const start of nodes) {
    if (seen.has(start)) continue;
    const part = new Set([start]);
    for (const node of part) {
      seen.add(node);
      for (const link of [...node.parents, ...node.children]) part.add(link.from).add(link.to);
    }
    parts.push([...part]);
  }
  return parts;
}

function layOutPart(nodes, gaps) {
  rank(nodes);
  const layers = toLayers(nodes);
  addBends(nodes, layers);
  order(layers);
  return { vertices: layers.flat(), ...place(layers, gaps) };
}

/** Each node goes below its parents, and then to whichever side shortens more edges. */
function rank(nodes) {
  const sorted = nodes.toSorted((a, b) => a.turn - b.turn);
  const highest = (node) => largest(node.parents.map((link) => link.from.rank + 1));
  // A tree of parents that leads only to one child follows it, and so holds nothing back.
  const anchors = (node) => node.parents.filter((link) => !link.from.isFree).length;
  for (const node of sorted) {
    node.rank = highest(node);
    node.isFree = node.children.length === 1 && !anchors(node);
  }
  for (const node of sorted.reverse()) {
    if (node.children.length >= Math.max(anchors(node), 1)) {
      node.rank = Math.min(...node.children.map((link) => link.to.rank)) - 1;
    }
  }
}

/** A rank that is too wide to read becomes several layers. */
function toLayers(nodes) {
  const widest = Math.max(9, Math.ceil(1.05 * Math.sqrt(nodes.length)));
  const ranks = [];
  for (const node of nodes) (ranks[node.rank] ??= []).push(node);
  const layers = ranks.flatMap((peers) => {
    const count = Math.ceil(peers.length / widest);
    const pull = (node) => node.children.length - node.parents.length;
    if (count > 1) peers.sort((a, b) => pull(a) - pull(b));
    const share = Math.ceil(peers.length / count);
    return Array.from({ length: count }, (_, i) => peers.slice(i * share, (i + 1) * share));
  });
  layers.forEach((layer, index) => layer.forEach((node) => (node.rank = index)));
  return layers;
}

/** A long edge gets a vertex in each layer that it passes, shortest first while they last. */
function addBends(nodes, layers) {
  const span = (link) => link.to.rank - link.from.rank;
  let left = MOST_BENDS;
  for (const link of nodes.flatMap((node) => node.children).sort((a, b) => span(a) - span(b))) {
    if ((left -= span(link) - 1) < 0) break;
    for (let at = link.from.rank + 1; at < link.to.rank; at++) {
      link.via.push(vertex({ isBend: true }));
      layers[at].push(link.via.at(-1));
    }
    [link.from, ...link.via, link.to].reduce((above, below) => {
      above.down.push(below);
      below.up.push(above);
      return below;
    });
  }
}

const number = (layer) => layer.forEach((vertex, index) => (vertex.index = index));

function order(layers) {
  layers.forEach(number);
  let best = { crossings: Infinity };
  for (let sweep = 0; sweep < SWEEPS && best.crossings > 0; sweep++) {
    const [side, inTurn] = sweep % 2 ? ["down", layers.toReversed()] : ["up", layers];
    for (const layer of inTurn) {
      const movable = layer.filter((vertex) => vertex[side].length);
      for (const vertex of movable) vertex.key = sum(vertex[side].map((other) => other.index)) / vertex[side].length;
      const slots = movable.map((vertex) => vertex.index);
      movable.sort((a, b) => a.key - b.key).forEach((vertex, i) => (layer[slots[i]] = vertex));
      number(layer);
    }
    for (let pass = 0; pass < 3; pass++) layers.forEach(swapNeighbours);
    const crossings = sum(layers.map(crossingsBelow));
    if (crossings < best.crossings) best = { crossings, layers: layers.map((layer) => [...layer]) };
  }
  best.layers.forEach((layer, index) => (layers[index] = layer));
}

function swapNeighbours(layer) {
  for (let i = 0; i + 1 < layer.length; i++) {
    const [left, right] = [layer[i], layer[i + 1]];
    let gain = 0;
    for (const side of ["up", "down"]) {
      for (const a of left[side]) for (const b of right[side]) gain += Math.sign(a.index - b.index);
    }
    if (gain > 0) [layer[i], layer[i + 1], left.index, right.index] = [right, left, i + 1, i];
  }
}

function crossingsBelow(layer) {
  const ends = [];
  let crossings = 0;
  for (const vertex of layer) {
    for (const end of ascending(vertex.down.map((other) => other.index))) {
      const at = ends.findLastIndex((earlier) => earlier <= end) + 1;
      crossings += ends.length - at;
      ends.splice(at, 0, end);
    }
  }
  return crossings;
}

function place(layers, gaps) {
  let height = 0;
  for (const layer of layers) {
    const layerHeight = largest(layer.map((vertex) => vertex.height));
    let x = 0;
    for (const vertex of layer) {
      const half = (vertex.width + (vertex.isBend ? gaps.bend : gaps.node)) / 2;
      Object.assign(vertex, { packed: x + half, y: height + layerHeight / 2, layerHeight });
      x += 2 * half;
    }
    for (const vertex of layer) vertex.x = vertex.packed - x / 2;
    height += layerHeight + gaps.layer;
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) (sweep % 2 ? layers.toReversed() : layers).forEach(settle);
  const all = layers.flat();
  const left = -largest(all.map((vertex) => vertex.width / 2 - vertex.x), -Infinity);
  for (const vertex of all) vertex.x -= left;
  return { width: largest(all.map((vertex) => vertex.x + vertex.width / 2)), height: height - gaps.layer };
}

/** As near to their neighbours as order and spacing allow: isotonic regression, by pooling. */
function settle(layer) {
  const pools = [];
  for (const vertex of layer) {
    const others = [...vertex.up, ...vertex.down];
    const wanted = others.length ? sum(others.map((other) => other.x)) / others.length : vertex.x;
    const weight = vertex.isBend ? 3 : Math.max(others.length, 1);
    const pool = { size: 1, weight, total: weight * (wanted - vertex.packed) };
    while (pools.length && pools.at(-1).total / pools.at(-1).weight > pool.total / pool.weight) {
      const last = pools.pop();
      for (const key of ["size", "weight", "total"]) pool[key] += last[key];
    }
    pools.push(pool);
  }
  let at = 0;
  for (const { size, weight, total } of pools) {
    for (const vertex of layer.slice(at, (at += size))) vertex.x = vertex.packed + total / weight;
  }
}

/** Unconnected parts go on shelves, tallest first. */
function pack(parts) {
  const area = sum(parts.map((part) => (part.width + PART_GAP) * (part.height + PART_GAP)));
  const limit = largest(parts.map((part) => part.width), Math.sqrt(area * ASPECT));
  let [x, y, width, height] = [0, 0, 0, 0];
  for (const part of parts.sort((a, b) => b.height - a.height)) {
    if (x && x + part.width > limit) [x, y] = [0, height + PART_GAP];
    for (const vertex of part.vertices) [vertex.x, vertex.y] = [vertex.x + x, vertex.y + y];
    [width, height] = [Math.max(width, x + part.width), Math.max(height, y + part.height)];
    x += part.width + PART_GAP;
  }
  return { width, height };
}
