"""The joint distribution of previous values and the calendar, as a network fitted to their rows.

Taken as independent, they would put weight on combinations that never occur, such as last night's
hour with midday's traffic. The parents are chosen as in K2 (Cooper and Herskovits, 1992).
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequent.inference.context import Family
from prequent.inference.junction import MOST_CELLS, FactorTree
from prequent.inference.ordering import TooLarge
from prequent.network.backoff import posterior_mean
from prequent.network.compiled import Codes
from prequent.network.graph import MAX_MODEL_CELLS, Graph
from prequent.structure.dataset import Dataset

_MOST_PARENTS = 3
_MOST_TABLE_CELLS = 10_000
_CANDIDATES = 16
"""A node's further parents come from among those that did best as its first."""
_MOST_TREE_CELLS = MOST_CELLS // 4
"""The rest is for what a query adds to the tree, such as the nodes of a joint."""
_LEAST_GAIN = math.log(100)


class _Link(NamedTuple):
    gain: float
    parent: int
    child: int


def context_families(graph: Graph, order: Sequence[int], codes: Codes) -> dict[int, Family]:
    """Parents and tables for those of the nodes that depend on ones earlier in `order`.

    `codes` has their states, in that order and with no blank.
    """
    data = Dataset([graph.names[n] for n in order], [graph.sizes[n] for n in order], codes)
    links = [
        _Link(link.gain, order[link.parent], order[link.child])
        for child in range(1, len(order))
        for link in _links_to(data, child)
    ]
    links.sort(key=lambda link: -link.gain)
    families = {}
    for child, parents in _parents(_affordable(graph, links)).items():
        counts = data.counts(order.index(child), list(map(order.index, parents)))
        shape = [graph.sizes[member] for member in (*parents, child)]
        families[child] = Family(parents, posterior_mean(counts.reshape(shape)), counts.sum(1) + 1)
    return families


def _links_to(data: Dataset, child: int) -> list[_Link]:
    """No link claims to gain more than the one before it, without which it may be of no use."""
    alone = data.count_many(child, np.zeros((1, 0), np.int64))
    prior = posterior_mean(alone.table[0])
    score, gain = float(alone.log_marginal(prior)[0]), math.inf
    links, candidates = list[_Link](), list(range(child))
    while len(links) < _MOST_PARENTS:
        parents = [link.parent for link in links]
        cells = data.sizes[[*parents, child]].prod()
        candidates = [n for n in candidates if cells * data.sizes[n] <= _MOST_TABLE_CELLS]
        if not candidates:
            break
        sets = np.array([[*parents, candidate] for candidate in candidates])
        scores = data.count_many(child, sets).log_marginal(prior)
        best, *others = np.argsort(-scores, kind="stable")[:_CANDIDATES]
        if (gain := min(gain, scores[best] - score)) < _LEAST_GAIN:
            break
        links.append(_Link(gain, candidates[best], child))
        score, candidates = scores[best], [candidates[other] for other in others]
    return links


def _parents(links: Sequence[_Link]) -> dict[int, tuple[int, ...]]:
    parents: dict[int, tuple[int, ...]] = {}
    for link in links:
        parents[link.child] = (*parents.get(link.child, ()), link.parent)
    return parents


def _affordable(graph: Graph, links: Sequence[_Link]) -> list[_Link]:
    """The strongest links that keep exact inference cheap, and any that add nothing to its cost."""
    families = [(*parents, node) for node, parents in enumerate(graph.parents)]

    def scopes(chosen: Sequence[_Link]) -> list[tuple[int, ...]]:
        return [*families, *((*parents, child) for child, parents in _parents(chosen).items())]

    def has_too_many_cells(chosen: Sequence[_Link]) -> bool:
        cells = (math.prod(graph.sizes[node] for node in scope) for scope in scopes(chosen))
        return sum(cells) > MAX_MODEL_CELLS

    def is_too_large(count: int) -> bool:
        try:
            FactorTree(graph.sizes, scopes(links[:count]), _MOST_TREE_CELLS)
        except TooLarge:
            return True
        return has_too_many_cells(links[:count])

    if not links or not is_too_large(len(links)):
        return list(links)
    count = bisect_left(range(1, len(links)), True, key=is_too_large)
    chosen, cliques = list(links[:count]), list(map(frozenset, scopes(links[:count])))
    for link in links[count:]:
        family = {link.parent, link.child, *_parents(chosen).get(link.child, ())}
        if any(family <= clique for clique in cliques):
            chosen.append(link)
    return chosen[:count] if has_too_many_cells(chosen) else chosen
