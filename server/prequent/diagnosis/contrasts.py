"""Count a node's states on each side of a row, and rank the parent configurations that moved."""

from dataclasses import dataclass

import numpy as np

from prequent.encoding.recent import cells_of
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Graph

_MOST_CONFIGURATIONS = 50
_MOST_CELLS = 25_000


@dataclass(frozen=True)
class Contrast:
    parent_states: tuple[str, ...]
    before: list[int]
    after: list[int]
    deviance: float


@dataclass(frozen=True)
class Contrasts:
    overall: Contrast
    configurations: list[Contrast]
    blank_before: int
    blank_after: int


def contrast(graph: Graph, node: int, codes: Codes, rows_before: int) -> Contrasts:
    """A cell that was set counts as a parent, but not at its own node."""
    own, states = codes[node].astype(np.int64), graph.sizes[node]
    side = (np.arange(len(own)) >= rows_before).astype(np.int64)
    is_seen = (own >= 0) & (own < SET)
    cells = cells_of(codes[[*graph.parents[node], node]], graph.shape(node))

    def counts(rows: Integers, groups: Integers, size: int) -> Integers:
        places = (groups * 2 + side[rows]) * states + own[rows]
        return np.bincount(places, minlength=size * 2 * states).reshape(size, 2, states)

    seen, whole = np.flatnonzero(is_seen), np.flatnonzero(cells >= 0)
    overall = counts(seen, np.zeros_like(seen), 1)
    present, groups = np.unique(cells[whole] // states, return_inverse=True)
    tables = counts(whole, groups, len(present))
    deviances = _deviances(tables)
    ranked = np.argsort(-deviances, kind="stable")
    ranked = ranked[tables[ranked].sum(axis=2).min(axis=1) > 0]
    most = min(_MOST_CONFIGURATIONS, max(_MOST_CELLS // states, 1))

    def one(parent_states: tuple[str, ...], table: Integers, deviance: float) -> Contrast:
        return Contrast(parent_states, table[0].tolist(), table[1].tolist(), float(deviance))

    return Contrasts(
        one((), overall[0], _deviances(overall)[0]),
        [
            one(graph.parent_states(node, int(present[at])), tables[at], deviances[at])
            for at in ranked[:most]
        ],
        *np.bincount(side[own < 0], minlength=2).tolist(),
    )


def _deviances(tables: Integers) -> Floats:
    """The G statistic of each table of sides by states."""
    margins = tables.sum(axis=2, keepdims=True) * tables.sum(axis=1, keepdims=True)
    scaled = tables * tables.sum(axis=(1, 2), keepdims=True)
    ratios = np.divide(scaled, margins, out=np.ones(tables.shape), where=tables > 0)
    deviances: Floats = 2 * (tables * np.log(ratios)).sum(axis=(1, 2))
    return deviances
