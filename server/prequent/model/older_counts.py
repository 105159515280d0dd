"""What a model learned before its retained rows, which EM cannot read again and must keep."""

import numpy as np

from prequent.encoding import clock
from prequent.encoding.columns import has_only_grown
from prequent.encoding.design import Design
from prequent.inference.links import downward_order
from prequent.model.model import Model
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Flags, Floats
from prequent.network.graph import Graph


def older_counts(view: Model, earlier: Model | None, codes: Codes, weights: Floats) -> list[Floats]:
    """For each node. The rows are the retained ones, and their weights have faded.

    `earlier` is the model as it stood before them. It is no guide to a table that was rebuilt
    since, so from that one the retained rows are taken out instead.
    """
    design, is_learned = view.design, _learned_cells(view.design.graph, codes)
    found = []
    for name, node in design.columns.items():
        counts = view.learner.tables.counts(node)
        if earlier and _has_only_grown(earlier.design, design, name):
            older = _carried_on(earlier, view, name, weights)
        else:
            rows = is_learned[node]
            family = codes[[*design.graph.parents[node], node]].compress(rows, axis=1)
            older = _without(counts.reshape(design.graph.shape(node)), family, weights[rows])
        found.append(older.reshape(counts.shape))
    context = range(len(found), len(codes))
    return found + [np.zeros_like(view.learner.tables.prior(node)) for node in context]


def fading(model: Model, later_rows: np.ndarray | int, later_seconds: np.ndarray | float) -> Floats:
    options = model.spec.options
    half_lives = later_rows / (options.half_life or np.inf)
    half_lives = half_lives + later_seconds / (options.time_half_life or np.inf)
    return np.asarray(np.exp2(-half_lives))


def seconds_between(earlier: Model, later: Model) -> float:
    start, end = (clock.seconds_passed(each.learner.dirichlet.clock) for each in (earlier, later))
    return max(end - start, 0.0)


def _has_only_grown(before: Design, after: Design, name: str) -> bool:
    if name not in before.columns:
        return False
    old, new = before.columns[name], after.columns[name]
    old_parents = [before.graph.names[parent] for parent in before.graph.parents[old]]
    if old_parents != [after.graph.names[parent] for parent in after.graph.parents[new]]:
        return False
    pairs = zip((old, *before.causes_of(old)), (new, *after.causes_of(new)), strict=True)
    return all(has_only_grown(before.coders[one], after.coders[other]) for one, other in pairs)


def _carried_on(earlier: Model, view: Model, name: str, weights: Floats) -> Floats:
    """New states come last, and the old "other" has become the first of them."""
    node = earlier.design.columns[name]
    counts = earlier.learner.tables.counts(node).reshape(earlier.design.graph.shape(node))
    grown = np.zeros(view.design.graph.shape(view.design.columns[name]))
    grown[tuple(map(slice, counts.shape))] = counts
    return grown * fading(view, len(weights), seconds_between(earlier, view))


def _learned_cells(graph: Graph, codes: Codes) -> Flags:
    """A set cell adds no count to its node's table, nor does a blank with nothing seen below it."""
    is_learned = (codes >= 0) & (codes < SET)
    for node in reversed(downward_order(graph.parents)):
        for parent in graph.parents[node]:
            is_learned[parent] |= is_learned[node] & (codes[parent] < 0)
    return is_learned


def _without(counts: Floats, family: Codes, weights: Floats) -> Floats:
    """Exact for complete rows. Where the others went is not known, so each cell gives its share."""
    is_complete = (family >= 0).all(axis=0)
    cells = np.ravel_multi_index(tuple(family[:, is_complete] & STATE_BITS), counts.shape)
    rest = (counts.ravel() - np.bincount(cells, weights[is_complete], counts.size)).clip(min=0)
    total, incomplete = rest.sum(), weights[~is_complete].sum()
    return np.asarray(rest * (1 - incomplete / total if total > incomplete else 0.0))
