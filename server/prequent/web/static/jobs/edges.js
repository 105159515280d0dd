// A proposed graph's edges beside the model's own.

const pairKey = (a, b) => JSON.stringify([a, b].sort());

/**
 * One entry for each pair of nodes that either graph, or any draw, joins: { parent, child, change,
 * strength, forward }. `change` is "added", "removed", "reversed", "kept", or null if neither graph
 * has the edge. `strength` is its probability either way, and `forward` that as drawn.
 * `analysis` is AnalyzeGraph's reply, from the model's graph to the proposed one.
 */
export function comparedEdges(proposed, analysis, probabilities) {
  const pairs = new Map();
  function mark(edges, change) {
    for (const { parent, child } of edges) pairs.set(pairKey(parent, child), { parent, child, change, strength: 0, forward: 0 });
  }
  mark(proposed, "kept");
  for (const change of ["added", "removed", "reversed"]) mark(analysis[change], change);
  for (const { first, second, probability } of probabilities.toSorted((a, b) => b.probability - a.probability)) {
    if (!pairs.has(pairKey(first, second))) mark([{ parent: first, child: second }], null);
    const pair = pairs.get(pairKey(first, second));
    pair.strength += probability;
    if (pair.parent === first) pair.forward = probability;
  }
  return [...pairs.values()];
}
