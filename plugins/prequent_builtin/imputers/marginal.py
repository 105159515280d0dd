"""Imputers that look at one column at a time."""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import Background, Fill, Filled, Gaps, Imputer


@dataclass(frozen=True)
class ModeOrMean(Imputer):
    """Each column's commonest state, or its mean."""

    def fit(self, known: Background) -> Fill:
        means = {}
        for node, numbers in known.reference.numbers.items():
            if (is_seen := ~np.isnan(numbers)).any():
                weights = known.weights[is_seen]
                means[node] = numbers[is_seen] @ (weights / weights.sum())
        return _by_column(known, means, draw=False)


@dataclass(frozen=True)
class RandomDraw(Imputer):
    """A random one of the column's observed values."""

    is_random = True

    def fit(self, known: Background) -> Fill:
        return _by_column(known, {}, draw=True)


def _by_column(known: Background, numbers: dict[int, float], draw: bool) -> Fill:
    counts = [known.counts(node) for node in range(len(known.graph.sizes))]

    def fill(gaps: Gaps) -> Filled:
        filled = Filled(gaps)
        for node in filled.blanks:
            filled.choose(node, counts[node], draw=draw, numbers=numbers.get(node))
        return filled

    return fill
