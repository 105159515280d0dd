"""Imputers that read only the tables around a cell, and so work on a graph of any density.

Sweeps can stop at a local optimum, and a row is refused if that has probability 0. A cell's
probability takes the row's other filled cells as known, so it runs high.
"""

import graphlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Background, Cells, Fill, Filled, Floats, Gaps, Imputer, Integers
from prequent_builtin.options import AtLeastOne

_LOG_OF_ZERO = -1e4
"""Finite, so that a guess which hits a zero can move towards rows that hit fewer."""


class _Blankets:
    def __init__(self, known: Background, tables: Sequence[Floats]) -> None:
        """Each table has an axis for each member of its family."""
        self._families = [(*parents, node) for node, parents in enumerate(known.graph.parents)]
        self._owners: list[list[int]] = [[] for _ in tables]
        for owner, family in enumerate(self._families):
            for member in family:
                self._owners[member].append(owner)
        with np.errstate(divide="ignore"):
            self._logs = [np.log(table).clip(_LOG_OF_ZERO) for table in tables]

    def chances(
        self, cells: Cells | Filled, gaps: Gaps, node: int, rows: Integers, skip_blanks: bool
    ) -> Floats:
        """The node given the rest of each row. A blank, as -1, is otherwise the last state."""
        total = np.zeros((len(rows), gaps.sizes[node]))
        for owner in self._owners[node]:
            family = self._families[owner]
            others = [cells.codes[member, rows] for member in family if member != node]
            is_used = ~gaps.is_set[owner, rows]
            for member in set(family) - {node} - gaps.context if skip_blanks else ():
                is_used &= cells.codes[member, rows] >= 0
            logs = np.moveaxis(self._logs[owner], family.index(node), -1)[tuple(others)]
            total += logs[..., : gaps.sizes[node]] * is_used[:, None]
        return np.asarray(np.exp(total - total.max(axis=1, keepdims=True)))

    def impossible_rows(self, filled: Filled) -> Integers:
        hits = [
            (logs[tuple(filled.codes[list(family)])] == _LOG_OF_ZERO) & ~is_set
            for logs, family, is_set in zip(
                self._logs, self._families, filled.gaps.is_set, strict=True
            )
        ]
        return np.flatnonzero(np.any(hits, axis=0))


@dataclass(frozen=True)
class MarkovBlanket(Imputer):
    """Each cell's likeliest state given its Markov blanket, in sweeps until none changes."""

    reads_rows = False

    sweeps: AtLeastOne = 10

    def fit(self, known: Background) -> Fill:
        graph, context = known.graph, known.reference.context
        blankets = _Blankets(known, [_with_any_context(known, n) for n in range(len(graph.sizes))])
        sorter = graphlib.TopologicalSorter(dict(enumerate(graph.parents)))
        order = [node for node in sorter.static_order() if node not in context]

        def fill(gaps: Gaps) -> Filled:
            filled = Filled(gaps)
            for _ in range(self.sweeps):
                before = filled.codes.copy()
                for node in filter(filled.blanks.__contains__, order):
                    rows = filled.blanks[node]
                    filled.choose(node, blankets.chances(filled, gaps, node, rows, True))
                if np.array_equal(before, filled.codes):
                    break
            for node in sorted(context.intersection(filled.blanks)):
                rows = filled.blanks[node]
                filled.choose(node, blankets.chances(filled, gaps, node, rows, True))
            reason = "the sweeps found no completion of probability above 0; try 'most_probable'"
            filled.refuse(blankets.impossible_rows(filled), reason)
            return filled

        return fill


def _with_any_context(known: Background, node: int) -> Floats:
    """The node's table, where a last state of each context parent averages over its others.

    A guess at a previous value would hold its own column to that guess, against the evidence.
    """
    tables = known.network.tables
    table = tables[node].reshape(known.graph.shape(node))
    for axis, parent in enumerate(known.graph.parents[node]):
        if parent in known.reference.context:
            mean = np.average(table, axis, tables[parent][0], keepdims=True)
            table = np.concatenate([table, mean], axis)
    return table


@dataclass(frozen=True)
class BlankState(Imputer):
    """Treats a blank as a state of its own, so that one cell's absence is evidence for another."""

    def fit(self, known: Background) -> Fill:
        blankets = _Blankets(known, list(map(_with_blank_state, known.counts_with_blanks())))

        def fill(gaps: Gaps) -> Filled:
            filled = Filled(gaps)
            for node, rows in filled.blanks.items():
                filled.choose(node, blankets.chances(gaps, gaps, node, rows, False))
            return filled

        return fill


def _with_blank_state(counts: Floats) -> Floats:
    """A table whose rows are shrunk towards the node's own shares.

    Under a flat prior, a blank that was never seen would count as evidence for every rare state.
    """
    shares = counts.reshape(-1, counts.shape[-1]).sum(axis=0) + 1
    rows, blanks = counts.sum(axis=-1, keepdims=True), counts[..., -1:]
    is_blank = (blanks + 1) / (rows + shares.sum() / shares[-1])
    if_seen = (counts[..., :-1] + shares[:-1] / shares[:-1].sum()) / (rows - blanks + 1)
    return np.concatenate([(1 - is_blank) * if_seen, is_blank], axis=-1)
