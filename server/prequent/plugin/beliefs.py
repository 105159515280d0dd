"""A network over one row's columns, and how surprised it is by rows and by their cells."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prequent.inference import sampling
from prequent.inference.junction import flatten, marginals
from prequent.inference.links import link
from prequent.inference.local import ZERO_SCORED_AT
from prequent.mechanisms.dirichlet import node_monitors, table_kernels
from prequent.mechanisms.dirichlet.layout import SCORE, SUMS
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network
from prequent.structure.counts import FamilyCounts

_COPIED_CELLS = 250_000
_COST_OF_COLUMN, _COST_OF_PAIR = 300, 4
"""What a row costs `_by_blanking`, in states that the monitors' kernel could sum over."""
_OUTSIZED = 2.0
_YOUNG_SHARE = 0.9
_MARGINAL_DRAWS = 10_000


class Beliefs:
    """The posterior mean tables. All `codes` here are rows by columns, and may carry `SET`."""

    def __init__(self, graph: Graph, priors: Sequence[Floats], counts: Sequence[Floats]) -> None:
        self.graph, self._priors, self._counts = graph, priors, counts

    @cached_property
    def network(self) -> Network:
        masses = (prior + seen for prior, seen in zip(self._priors, self._counts, strict=True))
        tables = (mass / mass.sum(axis=1, keepdims=True) for mass in masses)
        return Network(self.graph, tuple(np.maximum(table, ZERO_SCORED_AT) for table in tables))

    def without_each(self, parts: Sequence[Codes]) -> list["Beliefs"]:
        """For each part of the rows that were learned, the beliefs had it never come."""
        remaining: list[list[Floats]] = [[] for _ in parts]
        for node, counts in enumerate(self._counts):
            tallies = [self._tally(node, part) for part in parts]
            # Rows that have faded, or came before this table was built, count for less than 1.
            worth = np.minimum(counts / np.maximum(sum(tallies), 1), 1)
            for fold, tally in zip(remaining, tallies, strict=True):
                fold.append(np.maximum(counts - worth * tally, 0))
        return [Beliefs(self.graph, self._priors, tables) for tables in remaining]

    def recounted(self, sample: Codes, rows: int) -> "Beliefs":
        """A table that began late in the `rows` that the sample stands for takes the sample's."""
        tallies = (self._tally(node, sample) for node in range(len(self._counts)))
        counts = [
            tally if learned.sum() < _YOUNG_SHARE * tally.sum() * rows / len(sample) else learned
            for learned, tally in zip(self._counts, tallies, strict=True)
        ]
        return Beliefs(self.graph, self._priors, counts)

    def without_outsized(self, sample: Codes, weights: Floats, rows: int) -> "Beliefs":
        """A table that weighs far more than `rows` rows like the sample's takes the sample's."""
        most = _OUTSIZED * weights.mean() * rows
        counts = [
            self._tally(node, sample, weights) if learned.sum() > most else learned
            for node, learned in enumerate(self._counts)
        ]
        return Beliefs(self.graph, self._priors, counts)

    def simplified(self) -> "Beliefs":
        """Without the parents that do not pay under BIC. Sparse tables learn outliers by heart."""
        families, priors, counts = [], [], []
        for node, parents in enumerate(map(list, self.graph.parents)):
            shape = self.graph.shape(node)
            prior, table = self._priors[node].reshape(shape), self._counts[node].reshape(shape)
            while gains := [_bic(table.sum(axis)) - _bic(table) for axis in range(len(parents))]:
                if gains[axis := int(np.argmax(gains))] <= 0:
                    break
                prior, table = prior.mean(axis), table.sum(axis)
                del parents[axis]
            families.append(tuple(parents))
            priors.append(prior.reshape(-1, shape[-1]))
            counts.append(table.reshape(-1, shape[-1]))
        return Beliefs(Graph(self.graph.variables, tuple(families)), priors, counts)

    def draw(self, rows: int) -> Codes:
        return sampling.sample(self.network, rows).codes.T

    def surprise(self, codes: Codes) -> Floats:
        scores, flags = np.zeros(len(codes)), np.zeros(len(codes), np.uint8)
        chances = flatten(self.network.tables)
        table_kernels.score(
            link(self.graph), chances, -np.log(chances), codes.copy(), scores, flags
        )
        return scores

    def conditional_surprise(self, codes: Codes) -> Floats:
        columns = len(self.graph.sizes)
        if sum(self.graph.sizes) > columns * (_COST_OF_COLUMN + _COST_OF_PAIR * columns):
            return self._by_blanking(codes)
        # The monitors' kernel takes a copy of the tables for each row, so a few rows go at a time.
        step = min(max(_COPIED_CELLS // self.graph.cells, 1), max(len(codes), 1))
        tables = np.tile(flatten(self.network.tables), (step, 1))
        links, no_plan, surprises = link(self.graph), np.zeros(0, np.int64), np.empty(codes.shape)
        for start in range(0, len(codes), step):
            rows = codes[start : start + step].copy()
            sums = np.zeros((len(rows), 2, rows.shape[1], SUMS))
            node_monitors.measure(links, no_plan, 0, tables, rows, sums)
            surprises[start : start + step] = sums[:, node_monitors.CONDITIONAL, :, SCORE]
        return np.maximum(surprises, 0)

    def marginal_surprise(self, codes: Codes) -> Floats:
        starts = np.cumsum([0, *self.graph.sizes[:-1]])
        is_scored = (codes >= 0) & (codes < SET)
        return np.where(is_scored, -np.log(self._marginals)[starts + codes * is_scored], 0.0)

    def _by_blanking(self, codes: Codes) -> Floats:
        """Conditional surprises, as what each cell adds to its row's.

        The monitors' kernel sums over all of a column's states in every row. This does so once for
        all the rows that agree on the column's Markov blanket.
        """
        surprises = np.zeros(codes.shape)
        families = [{*parents, node} for node, parents in enumerate(self.graph.parents)]
        for node, column in enumerate(codes.T):
            blanket = set().union(*(family for family in families if node in family))
            is_near = np.isin(range(len(families)), list(blanket))
            rows = codes[is_scored := (column >= 0) & (column < SET)]
            rows[np.ix_((rows[:, is_near] >= 0).all(axis=1), ~is_near)] = 0
            whole, rows[:, node] = self.surprise(rows), BLANK
            cases, case_of = np.unique(rows, axis=0, return_inverse=True)
            surprises[is_scored, node] = whole - self.surprise(cases)[case_of.ravel()]
        return np.maximum(surprises, 0)

    @cached_property
    def _marginals(self) -> Floats:
        """Every column's distribution, end to end."""
        nodes = range(len(self.graph.sizes))
        if tree := node_monitors.tree_for(self.graph):
            nothing, exact = np.full(len(nodes), BLANK, np.int16), np.empty(sum(self.graph.sizes))
            work = np.empty(tree.work_size)
            marginals(tree.plan, flatten(self.network.tables), nothing, work, exact)
            return exact
        # Averaging a table over its drawn parents leaves no rare state at zero.
        drawn, found = self.draw(_MARGINAL_DRAWS), []
        for node in nodes:
            visits = self._tally(node, drawn).sum(axis=1)
            found.append(visits @ self.network.tables[node] / _MARGINAL_DRAWS)
        return flatten(found)

    def _tally(self, node: int, codes: Codes, weights: Floats | None = None) -> Floats:
        family = codes[:, [*self.graph.parents[node], node]]
        is_counted = (family >= 0).all(axis=1) & (family[:, -1] < SET)
        states = family[is_counted] & STATE_BITS
        cells = np.ravel_multi_index(tuple(states.T), self.graph.shape(node))
        counts = self._counts[node]
        tally = np.bincount(cells, None if weights is None else weights[is_counted], counts.size)
        return tally.reshape(counts.shape).astype(np.float64)


def _bic(counts: Floats) -> float:
    """Of one table, whose last axis is the node's. Only the states that occurred are charged."""
    table = counts.reshape(-1, counts.shape[-1])
    fit = FamilyCounts(table, np.array([0, len(table)])).log_likelihood()[0]
    *seen, states = (
        np.count_nonzero(np.moveaxis(counts, axis, 0).reshape(size, -1).any(axis=1))
        for axis, size in enumerate(counts.shape)
    )
    return float(fit - np.log(max(table.sum(), 1)) / 2 * np.prod(seen) * (states - 1))
