import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Dataset, Floats, Integers, Score, kernel
from prequent_builtin.options import Positive

_LARGE = 1e100


@dataclass(frozen=True)
class Prequential(Score):
    """The log probability of each row given those before it, as older ones fade (Dawid, 1984)."""

    half_life: Annotated[float, Field(ge=1)] = 1_000.0
    ess: Positive = 1.0
    """For each parent configuration, as in a model's `per_row` prior."""

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        counts = np.zeros((data.sizes[list(parents)].prod(), data.sizes[node] + 1))
        rows = data.configurations(parents), data.configurations([node]), data.weights_at(node)
        return _forecast(counts, *rows, float(self.ess), 2.0 ** (1 / self.half_life))


@kernel
def _forecast(
    counts: Floats,
    configurations: Integers,
    states: Integers,
    weights: Floats,
    ess: float,
    growth: float,
) -> float:
    """Each row counts for more than the last, so that no old count is touched."""
    total, product, gain, each = 0.0, 1.0, 1.0, ess / (counts.shape[1] - 1)
    for row in range(len(states)):
        at, state = configurations[row], states[row]
        if weights[row]:
            product *= (counts[at, state] + each * gain) / (counts[at, -1] + ess * gain)
        gain *= growth
        counts[at, state] += weights[row] * gain
        counts[at, -1] += weights[row] * gain
        if product < 1 / _LARGE:
            total, product = total + math.log(product), 1.0
        if gain > _LARGE:
            counts /= gain
            gain = 1.0
    return total + math.log(product)
