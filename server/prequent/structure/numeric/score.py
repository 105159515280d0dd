"""The better of a table's score and, where numbers take part, a regression's.

Both are gains in log density over having no parent, so they can be compared. A regression on the
true parents beats any table, which is why a parent that only sharpens the bins is not taken. The
table still finds what no sum of curves and offsets can, such as a change of spread.

A category of few values is regressed on numbers alone. That gains what its offsets would gain them,
so neither direction wins only because the other goes through bins.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prequent.network.compiled import Flags, Floats, Integers
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag, arcs
from prequent.structure.numeric.candidates import CANDIDATES, candidates
from prequent.structure.numeric.least_squares import best_gains
from prequent.structure.numeric.scales import Numbers
from prequent.structure.numeric.terms import Terms
from prequent.structure.score import Score

MOST_CELLS = 5_000
"""In a table that a model gives itself."""

_MOST_REGRESSED_STATES = 5
_FEWEST_ROWS = 100
"""On fewer, a number's table gains from any parent, since its bins were cut to be even."""
_TRIED_PARENTS = 3
_CLEARLY = math.log(100)
_LEAST_NOISE = 1e-6
"""As a share of the variance, so that an exact copy gains a finite amount."""
_MOST_HIDDEN_VARIANCE = 0.05
"""A number with more is so often the same that it would seem to explain a rare value wholly."""
_FREE_CELLS, _COST_OF_A_CELL = 150, 0.2
"""In nats. A regression hardly pays for one more parent, but the model must learn its table."""
_COST_OF_A_CURVE = 0.02
"""In nats a row. Skewed noise bends a straight link a little, if it is read backwards."""


class _Regression(NamedTuple):
    products: list[Floats]
    """For each of the child's terms, given its earlier ones."""
    firsts: Integers
    widths: Integers
    costs: Floats
    rows: float
    noise: float


class NumericScore(Score):
    """For `data`, and for the same rows with other cells filled or set.

    A node may take only the parents that `allowed` gives it, which include those in `kept`. One
    that is not open has no others.
    """

    def __init__(self, data: Dataset, numbers: Numbers, kept: Dag, is_open: Flags) -> None:
        self._numbers = {n: numbers[name] for n, name in enumerate(data.names) if name in numbers}
        self._first_data = self._data = data
        self._regressions: dict[int, _Regression] = {}
        self._alone: dict[int, float] = {}
        self._needs_table: dict[int, bool] = {}
        self._is_smooth = np.zeros(len(data.names), np.bool_)
        for node, (_, hidden_variance) in self._numbers.items():
            self._is_smooth[node] = hidden_variance < _MOST_HIDDEN_VARIANCE
        is_few = (data.sizes > 1) & (data.sizes <= _MOST_REGRESSED_STATES) & self._is_smooth.any()
        self._regressed = {*self._numbers, *np.flatnonzero(is_few).tolist()}
        self.allowed: Flags = np.ones((len(data.names), len(data.names)), np.bool_)
        choosing = [node for node in sorted(self._regressed) if is_open[node]]
        if choosing and len(data.names) > CANDIDATES:
            self.allowed = candidates(self._terms, data.names, choosing)
        self.allowed[~is_open] = False
        for parent, child in arcs(kept):
            self.allowed[child, parent] = True

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return float(self.families(data, node, np.array([parents], np.int64))[0])

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        if node not in self._regressed or not parent_sets.shape[1]:
            return _table_scores(data, node, parent_sets)
        if node not in self._numbers:
            scores = _table_scores(data, node, parent_sets)
            if (is_smooth := self._is_smooth[parent_sets].all(axis=1)).any():
                regressed = self._regression_scores(data, node, parent_sets[is_smooth])
                # A density has no bound, but a category can at best be certain.
                scores[is_smooth] = np.maximum(scores[is_smooth], np.minimum(regressed, 0))
            return scores
        if node not in self._needs_table:
            self._needs_table[node] = data.rows >= _FEWEST_ROWS and self._table_wins(data, node)
        scores = self._regression_scores(data, node, parent_sets)
        if self._needs_table[node]:
            return np.maximum(scores, _table_scores(data, node, parent_sets))
        return scores

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._first_data, {node: each.values for node, each in self._numbers.items()})

    def _table_wins(self, data: Dataset, node: int) -> bool:
        """Whether it does anywhere on its greedy path. Most numbers then need no counting."""
        parents, best = list[int](), self._score_alone(data, node)
        for _ in range(_TRIED_PARENTS):
            cells = data.sizes[[node, *parents]].prod()
            is_open = self.allowed[node] & (cells * data.sizes <= MOST_CELLS)
            is_open[[node, *parents]] = False
            if not len(others := np.flatnonzero(is_open)):
                break
            sets = np.empty((len(others), len(parents) + 1), np.int64)
            sets[:, :-1], sets[:, -1] = parents, others
            scores = _table_scores(data, node, sets)
            if scores.max() <= best:
                break
            rivals = np.maximum(self._regression_scores(data, node, sets), best)
            if (scores > rivals + _CLEARLY).any():
                return True
            parents, best = sets[scores.argmax()].tolist(), scores.max()
        return False

    def _score_alone(self, data: Dataset, node: int) -> float:
        if data is not self._data:
            if not np.array_equal(data.is_set, self._data.is_set):  # type: ignore[arg-type]
                self._regressions.clear()
            self._data, self._alone = data, {}
        if node not in self._alone:
            self._alone[node] = self.family(data, node, ())
        return self._alone[node]

    def _regression_scores(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        # Which of two collinear terms counts depends on their order, and a score must not.
        alone, sets = self._score_alone(data, node), np.ascontiguousarray(np.sort(parent_sets))
        if node not in self._regressions:
            self._regressions[node] = self._regression(data, node)
        products, firsts, widths, costs, rows, noise = self._regressions[node]
        cells = data.sizes[sets].prod(axis=1) * data.sizes[node]
        scores: Floats = alone - _COST_OF_A_CELL * np.maximum(cells - _FREE_CELLS, 0)
        for each in products:
            scores += best_gains(each, firsts, widths, costs, sets, rows, noise)
        return scores

    def _regression(self, data: Dataset, node: int) -> _Regression:
        terms, rows = self._terms, float(data.weights_at(node).sum())
        is_open, models, noise = self.allowed[node], [terms.straight_widths], _LEAST_NOISE
        if node in self._numbers:
            models.append(terms.widths)
            noise = max(self._numbers[node].hidden_variance, noise)
        else:
            is_open = is_open & self._is_smooth
        widths, parents = np.array(models), np.flatnonzero(is_open)
        firsts = np.zeros(len(data.names), np.int64)
        firsts[parents] = widths[-1, parents].cumsum() - widths[-1, parents]
        # BIC's price. Drawn cells are no evidence, and they add to what chance can gain.
        costs = widths * (math.log(max(rows, 2)) / 2) / (terms.seen * terms.seen[node]) ** 2
        costs[1:] += rows * _COST_OF_A_CURVE * terms.is_number

        given = terms.of(parents, widths[-1])
        wanted = np.append(given, terms.firsts[node] + np.arange(terms.straight_widths[node]))
        is_set = data.is_set[node] if data.is_set is not None and node in data.set_nodes else None
        products = [terms.covariances(wanted, is_set)]
        while len(last := products[-1]) > len(given) + 1:
            rest = last[:-1, :-1] - np.outer(last[-1, :-1], last[-1, :-1]) / (last[-1, -1] + noise)
            kept = [*range(len(given)), -1]
            products[-1:] = last[np.ix_(kept, kept)], rest
        return _Regression(products, firsts, widths, costs, rows, noise)


def _table_scores(data: Dataset, node: int, parent_sets: Integers) -> Floats:
    """What the model itself would score. BIC charges for configurations that never occur."""
    counts = data.count_many(node, parent_sets)
    return counts.log_marginal(1 / counts.states)
