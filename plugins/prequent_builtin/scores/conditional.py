import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dag, Dataset, Family, Floats, GraphScore, InvalidInput
from prequent_builtin.options import NotNegative
from prequent_builtin.scores.likelihood import bic_cost

_MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class ConditionalLikelihood(GraphScore):
    """The log-likelihood of `target` given the other nodes (Grossman and Domingos, 2004)."""

    target: str
    penalty: NotNegative = 0.0
    """A multiple of BIC's."""

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        parameters = int(data.sizes[list(parents)].prod() * (data.sizes[node] - 1))
        return -self.penalty * bic_cost(data) * parameters

    def graph(self, data: Dataset, graph: Dag) -> float:
        blanket = _blanket_of(data, target := data.node(self.target))
        return blanket.fit(
            tuple((n, given) for n, given in enumerate(graph) if target in (n, *given))
        )


class _Blanket:
    """Only the tables that hold the target matter, and most moves change one or none."""

    def __init__(self, data: Dataset, target: int) -> None:
        self._data, self._target = data, target
        if (cells := data.rows * int(data.sizes[target])) > _MOST_CELLS:
            raise InvalidInput(
                f"the score 'cll' takes at most {_MOST_CELLS:,} rows times states of the target"
            )
        self.fit = functools.lru_cache(10_000)(self._fit)
        self._term = functools.lru_cache(_MOST_CELLS // cells)(self._log_chances)

    def _fit(self, families: tuple[tuple[int, Family], ...]) -> float:
        data, weights = self._data, self._data.weights_at(self._target)
        logs = functools.reduce(np.add, (self._term(*family) for family in families))
        logs = logs - logs.max(axis=0)
        observed = logs[data.codes[self._target], np.arange(data.rows)]
        return float((weights * (observed - np.log(np.exp(logs).sum(axis=0)))).sum())

    def _log_chances(self, node: int, parents: Family) -> Floats:
        """For each state that the target could have had, and each row, ln p(node | parents)."""
        data, members = self._data, [*sorted(parents), node]
        counts = data.counts(node, members[:-1]) + 1e-200
        table = np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(data.sizes[members])
        by_target = np.moveaxis(table, members.index(self._target), 0)
        others = data.configurations([member for member in members if member != self._target])
        logs: Floats = by_target.reshape(len(by_target), -1).take(others, axis=1)
        return logs * (data.weights_at(node) > 0)


_blanket_of = functools.lru_cache(1)(_Blanket)
