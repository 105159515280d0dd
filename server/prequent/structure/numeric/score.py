"""A table's score for a category, and for a number the better of that and a regression's.

Both are gains in log density over having no parent, so they can be compared. A regression on the
true parents beats any table, which is why a parent that only sharpens the bins is not taken. The
table still finds what no sum of curves and offsets can, such as a change of spread.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequent.encoding.design import lag_name
from prequent.network.compiled import Flags, Floats, Integers
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag
from prequent.structure.numeric.least_squares import best_gains
from prequent.structure.numeric.scales import Numbers
from prequent.structure.numeric.terms import Terms
from prequent.structure.score import Score

_CANDIDATES = 48
_LEAST_NOISE = 1e-4
"""As a share of the variance. Below this, a scale's own roughness would pass for a link."""
_COST_OF_A_CELL = 0.1
"""In nats. A regression hardly pays for one more parent, but the model must learn its table."""


class _Regression(NamedTuple):
    products: Floats
    firsts: Integers
    costs: Floats
    rows: float
    noise: float
    alone: float
    """The table's score with no parent."""


class NumericScore(Score):
    """A number may take only the parents that `allowed` gives it, which include those in `kept`."""

    def __init__(self, data: Dataset, numbers: Numbers, kept: Dag) -> None:
        self._numbers = {n: numbers[name] for n, name in enumerate(data.names) if name in numbers}
        self._seen = np.ones(len(data.names))
        for node, (values, _) in self._numbers.items():
            self._seen[node] = max(1 - np.isnan(values).mean(), 1 / data.rows)
        self._read(data)
        self.allowed = self._candidates(kept)

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return float(self.families(data, node, np.array([parents], np.int64))[0])

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        scores = _table_scores(data, node, parent_sets)
        if node not in self._numbers or not parent_sets.shape[1]:
            return scores
        if data is not self._data:
            self._read(data)
        if node not in self._regressions:
            self._regressions[node] = self._regression(node)
        products, firsts, costs, rows, noise, alone = self._regressions[node]
        sets = np.ascontiguousarray(parent_sets)
        gains = best_gains(products, firsts, self._widths, costs, sets, rows, noise)
        cells = data.sizes[sets].prod(axis=1) * data.sizes[node]
        return np.maximum(scores, alone + gains - _COST_OF_A_CELL * cells)

    def _read(self, data: Dataset) -> None:
        self._data, self._regressions = data, dict[int, _Regression]()
        self._terms = terms = Terms(data, {n: each.values for n, each in self._numbers.items()})
        self._widths = np.array([np.where(terms.is_number, 1, terms.widths), terms.widths])

    def _candidates(self, kept: Dag) -> Flags:
        """Among many nodes, the most alike to a number, its square, or its step from the last."""
        names, terms = self._data.names, self._terms
        allowed = np.ones((len(names), len(names)), np.bool_)
        if len(names) <= _CANDIDATES:
            return allowed
        places = {name: node for node, name in enumerate(names)}
        children = [node for node in self._numbers if lag_name(names[node]) in places]
        children = children or list(self._numbers)
        lags = [places.get(lag_name(names[node]), node) for node in children]
        levels, lasts = terms.values[terms.firsts[children]], terms.values[terms.firsts[lags]]
        slopes = (levels * lasts).sum(axis=1) / np.maximum(np.square(lasts).sum(axis=1), 1e-12)
        probes = levels, terms.values[terms.firsts[children] + 1], levels - slopes[:, None] * lasts
        likeness = np.max([terms.likeness(probe) for probe in probes], axis=0)
        for node, lag, row in zip(children, lags, likeness, strict=True):
            allowed[node] = False
            allowed[node, [lag, *kept[node], *np.argsort(-row, kind="stable")[:_CANDIDATES]]] = True
        return allowed

    def _regression(self, node: int) -> _Regression:
        data, terms, parents = self._data, self._terms, np.flatnonzero(self.allowed[node])
        is_set = data.is_set[node] if data.is_set is not None and node in data.set_nodes else None
        products = terms.covariances(np.append(terms.of(parents), terms.firsts[node]), is_set)
        firsts = np.zeros(len(data.names), np.int64)
        firsts[parents] = terms.widths[parents].cumsum() - terms.widths[parents]
        rows = float(data.weights_at(node).sum())
        # BIC's price. Drawn cells are no evidence, and they add to what chance can gain.
        costs = self._widths * (math.log(max(rows, 2)) / 2) / (self._seen * self._seen[node]) ** 2
        noise = max(self._numbers[node].hidden_variance, _LEAST_NOISE)
        return _Regression(products, firsts, costs, rows, noise, self.family(data, node, ()))


def _table_scores(data: Dataset, node: int, parent_sets: Integers) -> Floats:
    """As `per_row` gives them."""
    counts = data.count_many(node, parent_sets)
    return counts.log_marginal(1 / counts.states)
