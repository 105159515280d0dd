"""A score, in plain NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dataset, Score


@dataclass(frozen=True)
class HannanQuinn(Score):
    """The log-likelihood, less `strength` times ln ln(rows) for each free parameter."""

    strength: float = 1.0

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        counts = data.counts(node, parents)
        seen, totals = counts > 0, np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
        fit = float(counts[seen] @ np.log(counts[seen] / totals[seen]))
        cost = self.strength * math.log(math.log(max(data.total_weight, math.e)))
        return fit - cost * (counts.size - len(counts))
